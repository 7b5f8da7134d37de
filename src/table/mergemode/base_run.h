/*
 * The backbone of a merge-mode table: as many rows as possible, in segments that are sorted and do
 * not overlap each other. Keys are searched in it, not sorted. It has at most one row for a key,
 * and no resets: where a segment has such rows, they are strays, and belong to the overlay.
 */
#ifndef APPEND_DELTA_MERGEMODE_BASE_RUN_H
#define APPEND_DELTA_MERGEMODE_BASE_RUN_H

#include "table/mergemode/merge_input.h"
#include "table/read/entry_reader.h"

typedef struct Backbone Backbone;

/*
 * Chooses among the members, and sets their `in_backbone`. The reader becomes the backbone's alone.
 * It lives in the current memory context.
 */
extern Backbone *backbone_choose(MergeRule *rule, Reader *reader, Member *members, int count);

/* The member whose range covers the key, or NULL. All searches are fastest in ascending order. */
extern Member *backbone_member(Backbone *backbone, const KeyBound *key);

/* Moves to a member of the backbone, unless it is there. */
extern void backbone_open(Backbone *backbone, const Member *member);

/* A bit for each stray of the open member, if it has strays. */
extern const uint64 *backbone_strays(const Backbone *backbone);

/* The position of the key's visible row in the open member, which covers the key; or -1. */
extern int backbone_find(Backbone *backbone, const KeyBound *key);

/* Sets the bit of that row, if there is one. */
extern void backbone_hide_key(Backbone *backbone, const KeyBound *key, uint64 *bitmap);

/* The row that was found last. Its version lasts until the next search. */
extern Change backbone_change(Backbone *backbone);

/* Sets the bits of the open member's rows that would not show even alone. */
extern void backbone_hide_cancels(Backbone *backbone, uint64 *bitmap);

#endif
