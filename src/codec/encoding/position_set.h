/*
 * Some of the places in a block: the rows that are not NULL, the starts of runs, the outliers. It
 * is stored as the list of its members, the list of the other places or a bitmap, whichever is
 * shortest.
 */
#ifndef APPEND_DELTA_ENCODING_POSITION_SET_H
#define APPEND_DELTA_ENCODING_POSITION_SET_H

#include "codec/encoding/section.h"

#define SUBSET_WORDS (VECTOR_ROWS / 64)

/* An array that subset_list() can fill. */
#define SUBSET_LIST_LENGTH (VECTOR_ROWS + 4)

typedef struct Subset {
    int places;
    int members;
    uint64 words[SUBSET_WORDS]; /* zero beyond the last place */
} Subset;

static inline bool subset_has(const Subset *subset, unsigned place)
{
    return (subset->words[place / 64] >> (place % 64)) & 1;
}

static inline size_t subset_size(int places, int members)
{
    return Min(Min(members, places - members) * sizeof(uint16), ((size_t)places + 7) / 8);
}

/* Makes the subset of all places, or of none. */
extern void subset_fill(Subset *subset, int places, bool all);

/* After the words have been written: clears what lies beyond the last place, and counts. */
extern void subset_settle(Subset *subset);

/* Makes the subset of the places whose flag is as wanted. */
extern void subset_from_flags(Subset *subset, const bool *flags, int places, bool wanted);

extern void subset_list(const Subset *subset, uint16 *members);

/* Lists the rank among members of each selected place that is one. Returns the count. */
extern int subset_rank(const Subset *subset, const Selection *selection, uint16 *ranks);

extern void subset_append(ByteBuffer *out, const Subset *subset);
extern void subset_read(Subset *subset, const char *stored, int places, int members);

/* A section with a subset for each block. The flags of all blocks are in one array. */
extern void subsets_write(ChunkWriter *writer, SectionRole role, const Blocks *blocks,
                          const bool *flags, bool wanted);
extern void subsets_read(Section *section, int block, int places, Subset *subset);

#endif
