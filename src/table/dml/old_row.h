/* Single columns of a row that is being changed. Of a segment, no others are decoded. */
#ifndef APPEND_DELTA_DML_OLD_ROW_H
#define APPEND_DELTA_DML_OLD_ROW_H

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

#include "table/dml/row_place.h"

typedef struct OldRow {
    Relation rel;
    RowPlace place;
    TupleTableSlot *slot; /* NULL for a row of a sealed segment */
} OldRow;

/* False if there is no such row. Close it in either case. */
extern bool old_row_open(OldRow *row, Relation rel, RowId id);
extern void old_row_close(OldRow *row);

/* The value lasts until the row is closed, or the column of another is read. */
extern Datum old_row_value(const OldRow *row, AttrNumber column, bool *is_null);

/* Whether the slot has other bytes in any of the columns, numbered as in an index's set. */
extern bool old_row_differs(const OldRow *row, const Bitmapset *columns, TupleTableSlot *slot);

#endif
