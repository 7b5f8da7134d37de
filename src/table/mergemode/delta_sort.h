/*
 * The overlay: the unresolved rows of a merge-mode table that cannot be searched where they lie.
 * Their keys and changes are sorted, on disk if memory is short.
 */
#ifndef APPEND_DELTA_MERGEMODE_DELTA_SORT_H
#define APPEND_DELTA_MERGEMODE_DELTA_SORT_H

#include "table/write/merge_rules.h"
#include "table/read/entry_reader.h"

typedef struct DeltaSort DeltaSort;

/* It allocates in the current memory context, now and later. */
extern DeltaSort *delta_sort_create(MergeRule *rule, TupleDesc desc, Size memory);
extern void delta_sort_destroy(DeltaSort *overlay);

/* Adds rows of the reader's vector. The origin of each is row_id(member, its position). */
extern void delta_sort_add(DeltaSort *overlay, EntryReader *reader, const Selection *rows,
                           int member);

/* Sorts the rows, and returns whether they are all in memory. */
extern bool delta_sort_finish(DeltaSort *overlay);

/*
 * Steps to the next key; false after the last. The key lasts until the next step, or as long as
 * the overlay if that is in memory. Every change of the previous key must have been read.
 */
extern bool delta_sort_next_key(DeltaSort *overlay, KeyBound *key);

/* The next change of the current key, in an order that suits a reckoning; false after the last. */
extern bool delta_sort_next_change(DeltaSort *overlay, Change *change);

/* The rest is for an overlay in memory, whose rows have places. */

/* The place of the current key's first row. */
extern Size delta_sort_place(const DeltaSort *overlay);
extern void delta_sort_key_at(const DeltaSort *overlay, Size place, KeyBound *key);

/* The place of the first row whose key is not below the bound. */
extern Size delta_sort_search(DeltaSort *overlay, const KeyBound *bound);

/* Makes delta_sort_next_key() step to the key at a place. */
extern void delta_sort_seek(DeltaSort *overlay, Size place);

#endif
