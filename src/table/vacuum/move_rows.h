/*
 * A swap moves rows from some entries into new segments, under live readers and writers. The
 * caller holds ShareUpdateExclusiveLock and a snapshot; the swap takes effect when its
 * transaction commits, and an error at any point leaves the table as it was.
 */
#ifndef APPEND_DELTA_VACUUM_MOVE_ROWS_H
#define APPEND_DELTA_VACUUM_MOVE_ROWS_H

#include "table/read/entry_reader.h"
#include "table/write/segment_writer.h"

typedef struct Swap Swap;

/* Whether an entry of layout_current() may be an input: sealed, with every inserter ended. */
extern bool swap_can_move(Relation rel, const Entry *entry);

/* `poll` is called often during long steps, with no page locked, and may raise an error. */
extern Swap *swap_begin(Relation rel, const Entry *inputs, int count, Size memory,
                        void (*poll)(void));

/*
 * Opens an input in a reader under SnapshotSelf, which then shows the rows that must move. Each,
 * with its HIDDEN_XMIN, goes to swap_write() once; its origin is row_id(input, position).
 */
extern void swap_read(Swap *swap, int input, Reader *reader);

/* What the caller decides about a new segment. */
typedef struct Placement {
    uint32 bucket; /* 0 for the open incremental one */
    uint32 run;
    uint64 arrival; /* 0 puts it after everything else */
    uint64 credit;
    uint16 flags; /* added to the entry's */
} Placement;

/* Writes one segment, and returns its entry. */
extern Entry swap_write(Swap *swap, const RowSet *rows, const RowId *origins,
                        const Placement *placement);

/* Retires the inputs, carries their marks over and indexes the new segments. */
extern void swap_finish(Swap *swap);

#endif
