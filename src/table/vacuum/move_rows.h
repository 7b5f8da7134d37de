/*
 * A move takes rows from some entries into new segments, under live readers and writers. The caller
 * holds ShareUpdateExclusiveLock and a snapshot; the move takes effect when its transaction
 * commits, and an error at any point leaves the table as it was.
 */
#ifndef APPEND_DELTA_VACUUM_MOVE_ROWS_H
#define APPEND_DELTA_VACUUM_MOVE_ROWS_H

#include "table/read/entry_reader.h"
#include "table/write/segment_writer.h"

typedef struct RowMove RowMove;

/*
 * Whether an entry of entry_snapshot_for_maintenance() may be an input: sealed, with every inserter
 * ended.
 */
extern bool move_rows_can_move(Relation rel, const Entry *entry);

/* `poll` is called often during long steps, with no page locked, and may raise an error. */
extern RowMove *move_rows_begin(Relation rel, const Entry *inputs, int count, Size memory,
                                void (*poll)(void));

/*
 * Opens an input in a reader under SnapshotSelf, which then shows the rows that must move. Each,
 * with its HIDDEN_XMIN, goes to move_rows_write() once; its origin is row_id(input, position).
 */
extern void move_rows_read(RowMove *move, int input, EntryReader *reader);

/* What the caller decides about a new segment. */
typedef struct SegmentPlacement {
    uint32 bucket; /* 0 for the open incremental one */
    uint32 run;
    uint64 arrival; /* 0 puts it after everything else */
    uint64 credit;
    uint16 flags; /* added to the entry's */
} SegmentPlacement;

/* Writes one segment, and returns its entry. */
extern Entry move_rows_write(RowMove *move, const SegmentRows *rows, const RowId *origins,
                             const SegmentPlacement *placement);

/* Retires the inputs, carries their marks over and indexes the new segments. */
extern void move_rows_finish(RowMove *move);

#endif
