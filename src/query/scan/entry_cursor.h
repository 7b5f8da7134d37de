/*
 * A cursor has one entry of a scan open, and prunes and filters its vectors, in any order. A scan
 * has one cursor of its own; an ordered scan that merges segments adds more.
 */
#ifndef APPEND_DELTA_SCAN_ENTRY_CURSOR_H
#define APPEND_DELTA_SCAN_ENTRY_CURSOR_H

#include "query/scan/scan_state.h"

extern void entry_cursor_init(EntryCursor *cursor, VectorScan *scan);

/* Frees the cursor's buffers. It can be opened again. */
extern void entry_cursor_release(EntryCursor *cursor);

/* For the end of one scan, and the start of the next. */
extern void entry_cursor_finish(EntryCursor *cursor);
extern void entry_cursor_rescan(EntryCursor *cursor);

/* Opens an entry that vector_scan_admit() has just let through. False if it is pruned after all. */
extern bool entry_cursor_open(EntryCursor *cursor, int entry, QualSet proven);

/* Opens an entry without pruning, to fetch rows that are known to pass. */
extern void entry_cursor_reopen(EntryCursor *cursor, int entry);

/* Moves to a vector, and returns its rows that are visible and pass the quals. */
extern Selection entry_cursor_read(EntryCursor *cursor, int vector);

/*
 * If the scan may stop early, those include rows whose quals could raise an error. Its reader
 * then asks this about each row as it gets to it.
 */
extern bool entry_cursor_row_passes(EntryCursor *cursor, int row);

/* Moves to a vector without filtering or counting it, as entry_reader_visit() does. */
extern Rows *entry_cursor_seek(EntryCursor *cursor, int vector);

extern const Vector *entry_cursor_column(EntryCursor *cursor, AttrNumber column,
                                         const Selection *needed);

#endif
