/* Finds the distinct values of a column, to build its dictionary. */
#ifndef APPEND_DELTA_CHUNK_DICTIONARY_BUILD_H
#define APPEND_DELTA_CHUNK_DICTIONARY_BUILD_H

#include "codec/base/item_sort.h"

typedef struct DictionaryBuild {
    uint32 count;
    uint32 *firsts; /* the first place of each distinct value, in ascending order of the values */
    uint32 *codes;  /* each place's index in that order */
} DictionaryBuild;

/* Both give up, and return false, if there are more than the limit. */
extern bool dictionary_build_integers(const int64 *values, uint32 count, uint32 limit,
                                      DictionaryBuild *out) __attribute__((nonnull));
extern bool dictionary_build_strings(const Bytes *strings, uint32 count, uint32 limit,
                                     DictionaryBuild *out) __attribute__((nonnull));

#endif
