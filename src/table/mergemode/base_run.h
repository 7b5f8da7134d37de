/*
 * The backbone of a merge-mode table: as many rows as possible, in segments that are sorted and do
 * not overlap each other. Keys are searched in it, not sorted. It has at most one row for a key,
 * and no resets: where a segment has such rows, they are strays, and belong to the overlay.
 */
#ifndef APPEND_DELTA_MERGEMODE_BASE_RUN_H
#define APPEND_DELTA_MERGEMODE_BASE_RUN_H

#include "table/mergemode/merge_input.h"
#include "table/read/entry_reader.h"

typedef struct BaseRun BaseRun;

/*
 * Chooses among the members, and sets their `in_backbone`. The reader becomes the backbone's alone.
 * It lives in the current memory context.
 */
extern BaseRun *base_run_choose(MergeRule *rule, EntryReader *reader, MergeInput *members,
                                int count);

/* The member whose range covers the key, or NULL. All searches are fastest in ascending order. */
extern MergeInput *base_run_member(BaseRun *backbone, const KeyBound *key);

/* Moves to a member of the backbone, unless it is there. */
extern void base_run_open(BaseRun *backbone, const MergeInput *member);

/* A bit for each stray of the open member, if it has strays. */
extern const uint64 *base_run_strays(const BaseRun *backbone);

/* The position of the key's visible row in the open member, which covers the key; or -1. */
extern int base_run_find(BaseRun *backbone, const KeyBound *key);

/* Sets the bit of that row, if there is one. */
extern void base_run_hide_key(BaseRun *backbone, const KeyBound *key, uint64 *bitmap);

/* The row that was found last. Its version lasts until the next search. */
extern Change base_run_change(BaseRun *backbone);

/* Sets the bits of the open member's rows that would not show even alone. */
extern void base_run_hide_cancels(BaseRun *backbone, uint64 *bitmap);

#endif
