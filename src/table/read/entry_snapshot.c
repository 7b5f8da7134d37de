/* Picks from the directory the entries that a snapshot sees. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "storage/segment/tail.h"
#include "table/read/entry_snapshot.h"
#include "table/read/visibility.h"

/* Entries are too large to be moved about by a sort. */
typedef struct Arrival {
    uint64 arrival;
    uint64 generation;
    int index;
} Arrival;

static inline int compare_arrivals(const Arrival *a, const Arrival *b)
{
    if (a->arrival != b->arrival)
        return a->arrival < b->arrival ? -1 : 1;
    return (a->generation > b->generation) - (a->generation < b->generation);
}

#define ST_SORT sort_arrivals
#define ST_ELEMENT_TYPE Arrival
#define ST_COMPARE(a, b) compare_arrivals(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void sort_by_arrival(Entry *entries, int count)
{
    Arrival *order = palloc(count * sizeof(Arrival));

    for (int i = 0; i < count; i++)
        order[i] = (Arrival){entries[i].arrival, entries[i].generation, i};
    sort_arrivals(order, count);

    /* Follows each cycle of the permutation, so that an entry moves once. */
    for (int start = 0; start < count; start++) {
        if (order[start].index == start)
            continue;

        Entry first = entries[start];

        for (int to = start, from = -1; from != start; to = from) {
            from = order[to].index;
            entries[to] = from == start ? first : entries[from];
            order[to].index = to;
        }
    }
    pfree(order);
}

/*
 * The directory changes while it is copied, but not as an MVCC snapshot sees it. Any other kind
 * of snapshot takes moves as of one moment, so that it finds each row in exactly one place.
 */
static EntrySnapshot *collect(Relation rel, Snapshot snapshot, Relation conflicts)
{
    Snapshot for_moves =
        IsMVCCSnapshot(snapshot) || snapshot->snapshot_type == SNAPSHOT_NON_VACUUMABLE
            ? snapshot
            : snapshot_of_now();
    EntrySnapshot *visible = palloc0(sizeof(EntrySnapshot));
    int count;
    int metadata_room = 0;

    visible->entries = directory_list_unordered(rel, &count);
    for (int i = 0; i < count; i++)
        metadata_room += !entry_holds_rows(&visible->entries[i]);
    visible->metadata = palloc(metadata_room * sizeof(Entry));

    for (int i = 0; i < count; i++) {
        Entry *entry = &visible->entries[i];
        bool running_insert = snapshot->snapshot_type == SNAPSHOT_DIRTY &&
                              !(entry->flags & ENTRY_REWRITTEN) && entry->state == ENTRY_SEALED &&
                              !TransactionIdIsValid(entry->xmax);

        if (!entry_is_visible(conflicts, running_insert ? snapshot : for_moves, entry) ||
            entry->state == ENTRY_BUILDING || entry->kind == ENTRY_KEY_LOCKS ||
            entry->kind == ENTRY_DEDUP_LOG || entry->kind == ENTRY_VACATED)
            continue;
        if (entry->kind == ENTRY_TAIL)
            entry->rows = tail_rows(rel, entry);
        if (entry_holds_rows(entry))
            visible->entries[visible->count++] = *entry;
        else
            visible->metadata[visible->metadata_count++] = *entry;
    }
    sort_by_arrival(visible->metadata, visible->metadata_count);
    return visible;
}

static EntrySnapshot *build(Relation rel, Snapshot snapshot, Relation conflicts)
{
    EntrySnapshot *visible = collect(rel, snapshot, conflicts);

    sort_by_arrival(visible->entries, visible->count);
    return visible;
}

EntrySnapshot *entry_snapshot_with_conflicts(Relation rel, Snapshot snapshot)
{
    return build(rel, snapshot, rel);
}

EntrySnapshot *entry_snapshot_for_inspection(Relation rel, Snapshot snapshot)
{
    return build(rel, snapshot, NULL);
}

EntrySnapshot *entry_snapshot_for_planner(Relation rel, Snapshot snapshot)
{
    return collect(rel, snapshot, NULL);
}

EntrySnapshot *entry_snapshot_for_maintenance(Relation rel)
{
    EntrySnapshot *visible = build(rel, SnapshotSelf, NULL);
    int kept = 0;

    for (int i = 0; i < visible->count; i++) {
        const Entry *entry = &visible->entries[i];

        if ((entry->flags & ENTRY_REWRITTEN) || !TransactionIdIsCurrentTransactionId(entry->xmin))
            visible->entries[kept++] = *entry;
    }
    visible->count = kept;
    return visible;
}

void entry_snapshot_free(EntrySnapshot *visible)
{
    pfree(visible->entries);
    pfree(visible->metadata);
    pfree(visible);
}
