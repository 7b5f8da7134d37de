/* A list of by-reference values, of which any one can be read alone: a column or a dictionary. */
#ifndef APPEND_DELTA_ENCODING_STRING_LIST_H
#define APPEND_DELTA_ENCODING_STRING_LIST_H

#include "codec/encoding/integers.h"
#include "codec/base/item_sort.h"
#include "codec/encoding/fsst.h"

/* Longer strings would make the scratch space of symbols and of groups too large. */
#define STRING_LONGEST_CODED (1 << 17)

/* Adds the list's sections. Only in a sorted list are common prefixes looked for. */
extern void strings_write(ChunkWriter *writer, const Bytes *strings, const Blocks *blocks,
                          bool sorted);

typedef struct StringReader {
    ValueType type;
    Section *sections; /* all of the chunk's, by role */
    IntegerReader lengths;
    IntegerReader prefixes;
    ByteBuffer symbols; /* a FsstTable, once it has been read */
    ByteBuffer text;
    ByteBuffer code_offsets;
    Arena scratch; /* for values that are only looked at */

    /* What strings_fetch() has learnt. */
    struct StringBlock *fetched_blocks[SEGMENT_MAX_VECTORS];
    Arena fetched_arena;
    uint64 fetched_bytes; /* read from pages for it, roughly */
} StringReader;

extern void strings_init(StringReader *reader, MemoryContext context, Section *sections);
extern void strings_open(StringReader *reader, ValueType type, int blocks);

/*
 * Decodes at least the needed places of a block, or all when that is NULL. Values are 8-aligned in
 * the arena, and a varlena has a four-byte header, which every type accepts.
 */
extern void strings_decode(StringReader *reader, int block, int count, const Selection *needed,
                           Arena *arena, Datum *out);

/* Decodes one string. A list that is read at random in this way gets cheaper to read. */
extern Datum strings_fetch(StringReader *reader, int block, int count, int place, Arena *arena);

/* Starts loading what two later fetches need, in a list of full blocks: `far` comes after `near`.
 */
extern void strings_prefetch(const StringReader *reader, uint32 far, uint32 near);

/* Flags each string of a block of varlenas that contains the needle. */
extern void strings_search(StringReader *reader, int block, int count, Bytes needle, bool *found);

/*
 * Flags each string that starts with the needle, or is the whole of it, without decoding any.
 * False, having done nothing, in a list whose strings share prefixes.
 */
extern bool strings_match(StringReader *reader, int block, int count, Bytes needle, bool whole,
                          bool *found);

#endif
