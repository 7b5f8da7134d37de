/* What a resolver knows of a table under its snapshot. For the resolver's own files. */
#ifndef APPEND_DELTA_MERGEMODE_RESOLVE_STATE_H
#define APPEND_DELTA_MERGEMODE_RESOLVE_STATE_H

#include "table/mergemode/base_run.h"
#include "table/mergemode/spillable_bitmap.h"
#include "table/mergemode/intkey_fastpath.h"
#include "table/mergemode/delta_sort.h"
#include "table/mergemode/version_picker.h"
#include "table/mergemode/merge_on_read.h"

/* The flips get one part in so many of the memory, and so do the newcomers if there are any. */
#define MEMORY_PARTS 4

/* Keys of the overlay whose rows in a member of the backbone are yet to be hidden. */
typedef struct NotedKeys {
    Size first;
    Size count;
} NotedKeys;

typedef struct ResolveState {
    MergeInput *members; /* by generation */
    int count;
    bool hides_nothing;
    BaseRun *backbone;
    EntryReader *backbone_reader;
    KeyRange overlay_range;
    bool overlay_is_empty;

    DeltaSort *overlay;        /* NULL until it is needed */
    IntKeyFastPath *newcomers; /* or NULL */
    bool in_memory;
    VersionPicker reckoning;

    SpillableBitmap *flips; /* NULL until the overlay is resolved */
    NotedKeys *noted;
    bool notes_values; /* the key is one column by value; otherwise places in the overlay */
    Datum *noted_keys;
    Size noted_count;
    Size noted_room;
} ResolveState;

struct MergeOnRead {
    Relation rel;
    Snapshot snapshot;
    bool final;
    bool shows_versions;
    const TupleTableSlot *slot; /* of the scan that it serves, or NULL */
    MergeKeyFilter *sieve;
    Size memory;
    MergeRule rule;
    MemoryContext context;
    MemoryContext work; /* holds the findings */
    ResolveState *findings;
};

/* Reads and sorts the rows that are not in the backbone, and sifts the newcomers if there are any.
 */
extern void resolve_state_load_overlay(MergeOnRead *resolver);

#endif
