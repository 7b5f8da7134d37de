/*
 * Reads the rows of one entry after another, a vector at a time. Segments and tail slots look
 * alike, and so do columns that were added after the rows were written.
 */
#ifndef APPEND_DELTA_READ_ENTRY_READER_H
#define APPEND_DELTA_READ_ENTRY_READER_H

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"
#include "utils/snapshot.h"

#include "storage/segment/segment.h"
#include "compute/vector/selection.h"

typedef struct Reader Reader;

/*
 * The reader lives in a child of the current memory context. With SnapshotSelf it shows the rows
 * that are committed, or this transaction's, and not yet deleted.
 */
extern Reader *reader_create(Relation rel, Snapshot snapshot);

/* The same, for rows that have another row type than the catalog now says. */
extern Reader *reader_create_as(Relation rel, Snapshot snapshot, TupleDesc desc);
extern void reader_destroy(Reader *reader);

/*
 * A veil hides further rows of each entry, as a merge mode does. It writes a bit for each position
 * and returns true, or leaves the bitmap, which has room for any entry, alone and returns false.
 * Such rows count as deleted.
 */
typedef bool (*Veil)(void *arg, const Entry *entry, uint64 *bitmap);
extern void reader_set_veil(Reader *reader, Veil veil, void *arg);

/* Moves to an entry of a layout that was read under the same snapshot. Decodes nothing. */
extern void reader_open(Reader *reader, const Entry *entry);

extern int reader_vectors(const Reader *reader);

/* Whether a row of the open segment is not visible. */
extern bool reader_hides(const Reader *reader, uint32 position);

/* All such rows of one of its vectors. */
extern void reader_hidden_rows(const Reader *reader, int vector, Rows *rows);

/* How many rows are visible, and how many are stored but were deleted. */
extern void reader_count(Reader *reader, uint32 *live, uint32 *deleted);

/* The open segment, or NULL in a tail slot. */
extern Segment *reader_segment(const Reader *reader);

/*
 * Moves to any vector of the entry, and returns its visible rows: possibly none. They last until
 * the next move, and the caller may narrow them.
 */
extern Rows *reader_visit(Reader *reader, int vector);

static inline Selection reader_seek(Reader *reader, int vector)
{
    return *rows_list(reader_visit(reader, vector));
}

/*
 * A column of the current vector, valid in at least the needed rows (all visible ones, for NULL)
 * until the next seek. Later calls for the same vector and column return the same result, so they
 * may need no row that the first did not. HIDDEN_ATTNUM() gives the hidden columns.
 */
extern const Vector *reader_column(Reader *reader, AttrNumber column, const Selection *needed);

/*
 * The column's open chunk, for work on encoded data; NULL if the entry has none. Using it ends
 * the life of the column's current vector.
 */
extern ChunkReader *reader_chunk(Reader *reader, AttrNumber column);

/* The address of a row of the current vector. */
extern RowId reader_row_id(const Reader *reader, int row);

/*
 * Puts a row of the current vector in a virtual slot of the table's row type, until the next call.
 * `columns` holds attribute numbers, or is NULL for all; the others are set to NULL. Both it and
 * `needed` must be the same for every row of a vector.
 */
extern void reader_store_row(Reader *reader, int row, const Selection *needed,
                             const Bitmapset *columns, TupleTableSlot *slot);

/* Copies the first so many hidden columns of a row of the current vector. */
extern void reader_hidden_values(Reader *reader, int row, int count, int64 *values);

#endif
