/* The inside of a ChunkReader, for the files that implement it. */
#ifndef APPEND_DELTA_CHUNK_CHUNK_READER_H
#define APPEND_DELTA_CHUNK_CHUNK_READER_H

#include "codec/chunk/chunk.h"
#include "codec/encoding/scatter.h"
#include "codec/encoding/string_list.h"

struct ChunkReader {
    Dictionary dictionary; /* first, so that its callbacks can find the reader */
    ChunkSource source;
    ValueType type;
    int rows;
    ChunkHeader header;
    Section sections[SECTION_ROLES];
    IntegerReader numbers;
    IntegerReader exceptions;
    StringReader strings;

    /* The dictionary, of integers or of strings. */
    IntegerReader entry_reader;
    ByteBuffer entries; /* every entry, once its length is not zero */
    Arena entry_arena;
    ByteBuffer block_entries; /* the result of dictionary_block() */
    Arena passing_arena;      /* its values, or those of dictionary_gather() */
    uint64 spent_singly;      /* on entries read one at a time, in units of one read in bulk */
    bool last_was_whole;      /* the previous chunk's dictionary was decoded whole */

    /* The last result. */
    Vector vector;
    ByteBuffer values;
    ByteBuffer codes;
    ByteBuffer nulls;
    Arena value_arena;
    char description[128];
};

/* The rows of a vector that are not NULL. */
extern void chunk_present_rows(ChunkReader *reader, int vector, PositionSet *present);

/* The header of a vector's integers or codes, of which there must be that many. */
extern BlockHeader chunk_number_block(ChunkReader *reader, int vector, int count);

/* Prepares the dictionary of a chunk that has just been opened. */
extern void dictionary_open(ChunkReader *reader);

/* Every entry of a dictionary of integers. */
extern const int64 *dictionary_integers(ChunkReader *reader);

/* Whether one more of them should be read by itself; and such an entry. */
extern bool dictionary_reads_integer_singly(ChunkReader *reader);
extern int64 dictionary_read_integer(ChunkReader *reader, uint32 code);

/* One entry of a dictionary of strings, read without the others unless they are at hand. */
extern Datum dictionary_read_entry(ChunkReader *reader, uint32 code, Arena *arena);

#endif
