/* The inside of a string list, for what decodes it and what searches it. */
#ifndef APPEND_DELTA_ENCODING_STRING_BLOCK_H
#define APPEND_DELTA_ENCODING_STRING_BLOCK_H

#include "codec/encoding/string_list.h"

typedef struct StringBlock {
    int count;
    int group; /* STRING_GROUP, or 1 where there are no prefixes */
    uint64 offsets[VECTOR_ROWS + 1];
    uint32 prefixes[VECTOR_ROWS];
} StringBlock;

static inline bool strings_have_symbols(const StringReader *reader)
{
    return section_exists(&reader->sections[SECTION_SYMBOLS]);
}

extern const FsstTable *strings_symbol_table(StringReader *reader);

/* Offsets are filled in for the needed strings and their groups; for all if that is NULL. */
extern void strings_load_block(StringReader *reader, int number, int count, const Selection *needed,
                               StringBlock *block);

/* Where the batch that starts at `first` ends: after one group, or as many as fit. */
extern int strings_batch_end(const StringBlock *block, int first);

extern void strings_decode_batch(StringReader *reader, const StringBlock *block, int first, int end,
                                 Arena *arena, Datum *out);

#endif
