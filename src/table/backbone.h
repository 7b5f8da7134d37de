/*
 * The backbone of a merge-mode table: as many rows as possible, in segments that are sorted and do
 * not overlap each other. Keys are searched in it, not sorted. It has at most one row for a key,
 * and no resets: where a segment has such rows, they are strays, and belong to the overlay.
 */
#ifndef APPEND_DELTA_TABLE_BACKBONE_H
#define APPEND_DELTA_TABLE_BACKBONE_H

#include "table/mode.h"
#include "table/reader.h"

/* An entry that takes part in a resolution. */
typedef struct Member {
    const Entry *entry;
    KeyRange range;
    uint64 vectors; /* a bit for each that may hold a wanted key */
    bool in_backbone;
    bool has_ceiling;
    Change ceiling; /* no row has a higher version, or a higher sequence number */
} Member;

static inline bool backbone_has_strays(const Member *member)
{
    return (member->entry->flags & (ENTRY_UNIQUE_KEYS | ENTRY_HAS_RESETS)) != ENTRY_UNIQUE_KEYS;
}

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

/* The row that was found last. Its version lasts until the next search. */
extern Change backbone_change(Backbone *backbone);

/* Sets the bits of the open member's rows that would not show even alone. */
extern void backbone_hide_cancels(Backbone *backbone, uint64 *bitmap);

#endif
