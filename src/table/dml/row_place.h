/* Single rows, by address: where they are now, and who can see them. */
#ifndef APPEND_DELTA_DML_ROW_PLACE_H
#define APPEND_DELTA_DML_ROW_PLACE_H

#include "utils/snapshot.h"

#include "storage/segment/row_marks.h"

/* One of the places that a row has had. */
typedef struct RowPlace {
    Entry entry;
    uint32 position;
    bool target_reclaimed; /* see row_follow() */
} RowPlace;

static inline RowId place_id(const RowPlace *place)
{
    return row_id(place->entry.slot, place->position);
}

/* False if nothing can be read at this address. */
extern bool row_locate(Relation rel, RowId id, RowPlace *place);

/* The same for an address that a user may have kept from any earlier time. */
extern bool row_locate_named(Relation rel, RowId id, Snapshot snapshot, RowPlace *place);

/*
 * Steps to where the entry's move put the row; false, with no step, if the row stayed behind.
 *
 * Moves need not commit in the order of their xids, so a later place can be reclaimed first. Every
 * snapshot has then left both. Then `target_reclaimed` is set, and the row here counts as deleted.
 */
extern bool row_follow(Relation rel, RowPlace *place);

/* Adds the delete that an entry's xmax stands for, if it deleted all rows or `target_reclaimed`. */
extern void row_add_entry_mark(const RowPlace *place, MarkList *list);

/* The row's marks, wherever it has moved. The list is initialised here. A mark may come twice. */
extern void row_marks(Relation rel, const RowPlace *place, MarkList *list);

typedef struct Inserter {
    TransactionId xid; /* invalid if there is no such row */
    CommandId cid;
    uint32 token;
} Inserter;

extern Inserter row_inserter(Relation rel, const RowPlace *place);

/* The inserter's xid even if the row is frozen. It may be of any age, so it is only for showing. */
extern TransactionId row_raw_xmin(Relation rel, const RowPlace *place);

/*
 * Row visibility: whether the snapshot sees the row, whichever of its places this is. A dirty
 * snapshot is told whom to wait for.
 */
extern bool row_is_visible(Relation rel, const RowPlace *place, Snapshot snapshot);

/* Whether an index scan returns the row from this place, rather than from another or none. */
extern bool row_answers_here(Relation rel, const RowPlace *place, Snapshot snapshot);

/*
 * Whether no snapshot can want the row at this address any more. `horizon` is raised to the
 * transaction that made it so.
 */
extern bool row_is_dead_to_all(Relation rel, RowId id, TransactionId *horizon);

/* What the system columns show. */
typedef struct RowHistory {
    TransactionId xmin;
    TransactionId xmax;
    CommandId cid;
} RowHistory;

extern void row_history(Relation rel, RowId id, RowHistory *history);

/* The last version of the row that the snapshot sees, following its updates. */
extern RowId row_latest_version(Relation rel, RowId id, Snapshot snapshot);

#endif
