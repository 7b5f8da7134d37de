/* The values of a single row, by its address. */
#ifndef APPEND_DELTA_DML_TID_FETCH_H
#define APPEND_DELTA_DML_TID_FETCH_H

#include "executor/tuptable.h"

#include "table/dml/row_place.h"

/* Puts the row in the slot, under the given address. False if there is no such row. */
extern bool row_fetch(Relation rel, const RowPlace *place, RowId name, TupleTableSlot *slot);

#endif
