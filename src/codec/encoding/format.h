/*
 * The stored form of a chunk: a header, a table of sections, then the sections, with no alignment.
 * docs/encodings.md describes each. Every number here is on disk: add new ones at the end.
 */
#ifndef APPEND_DELTA_ENCODING_FORMAT_H
#define APPEND_DELTA_ENCODING_FORMAT_H

#include "codec/base/vector.h"

/* How the values that are not NULL are stored. A dictionary of one entry has no codes. */
typedef enum Encoding {
    ENCODING_NULLS = 1, /* there are none */
    ENCODING_INTEGERS,
    ENCODING_INTEGER_DICTIONARY,
    ENCODING_STRINGS,
    ENCODING_STRING_DICTIONARY
} Encoding;

/* What the stored integers stand for. */
typedef enum Mapping {
    MAPPING_NONE,    /* the datum's own bits */
    MAPPING_NUMERIC, /* a numeric, times 10^scale */
    MAPPING_FLOAT    /* a float, times 10^scale */
} Mapping;

typedef struct ChunkHeader {
    uint8 encoding;
    uint8 mapping;
    uint8 scale;
    uint8 sections;
    uint32 entries; /* of the dictionary */
} ChunkHeader;

typedef enum SectionRole {
    SECTION_PRESENCE,         /* position sets: the rows that are not NULL */
    SECTION_NUMBERS,          /* integers: the values or their codes */
    SECTION_ENTRIES,          /* integers: a dictionary, ascending */
    SECTION_EXCEPTION_PLACES, /* position sets: the floats that are not decimal */
    SECTION_EXCEPTIONS,       /* integers: their bits */
    SECTION_STARTS,           /* uint64: where each block of strings starts */
    SECTION_LENGTHS,          /* integers: each string's stored length */
    SECTION_PREFIXES,         /* integers: how much it shares with the first of its group */
    SECTION_SYMBOLS,          /* a symbol table */
    SECTION_BYTES,            /* the strings, end to end */
    SECTION_ROLES
} SectionRole;

typedef enum Compression {
    COMPRESSION_NONE,
    COMPRESSION_ZSTD
} Compression;

typedef struct pg_attribute_packed() SectionHeader
{
    uint8 role;
    uint8 compression;
    uint64 length;
    uint64 stored_length;
}
SectionHeader;

#define SECTION_PIECE_BYTES 32768

/* A section of position sets starts with one of these for each block. */
typedef struct PositionSetHeader {
    uint16 offset;
    uint16 members;
} PositionSetHeader;

typedef enum BlockMode {
    BLOCK_FRAME, /* one number for each value */
    BLOCK_DELTA, /* one number for each difference from the value before */
    BLOCK_RUNS   /* one number for each run of equal values */
} BlockMode;

/* A section of integers starts with one of these for each block. Value = low + step * offset. */
typedef struct BlockHeader {
    int64 low;
    int64 high;
    uint64 step;
    uint32 start;
    uint16 count;
    uint16 numbers;
    uint16 patches; /* numbers that do not fit the width */
    uint8 mode;
    uint8 width;
    uint8 patch_width;
    uint8 reserved[3];
} BlockHeader;

/* Strings in a dictionary share prefixes within groups of this many. */
#define STRING_GROUP 16

/* How a sequence is cut into blocks of up to VECTOR_ROWS. A block may be empty. */
typedef struct Blocks {
    int count;
    uint32 starts[SEGMENT_MAX_VECTORS + 1];
} Blocks;

static inline int blocks_size(const Blocks *blocks, int block)
{
    return (int)(blocks->starts[block + 1] - blocks->starts[block]);
}

static inline uint32 blocks_total(const Blocks *blocks)
{
    return blocks->starts[blocks->count];
}

/* These three are for sequences whose blocks are all full but the last. */
static inline int full_block_count(uint32 total)
{
    return (int)((total + VECTOR_ROWS - 1) / VECTOR_ROWS);
}

static inline int full_block_size(uint32 total, int block)
{
    return Min((int)total - block * VECTOR_ROWS, VECTOR_ROWS);
}

static inline Blocks full_blocks(uint32 total)
{
    Blocks blocks = {.count = full_block_count(total)};

    for (int i = 0; i <= blocks.count; i++)
        blocks.starts[i] = Min((uint32)i * VECTOR_ROWS, total);
    return blocks;
}

#endif
