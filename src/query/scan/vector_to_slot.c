/* Turns vectors into rows: see vector_to_slot.h. */
#include "postgres.h"

#include "query/scan/vector_to_slot.h"
#include "table/dml/locked_tids.h"

#define ROWS_WORTH_A_LOOP 64

void vector_to_slot_init(VectorToSlot *batch, EntryCursor *cursor)
{
    const Bitmapset *columns = cursor->scan->columns;

    *batch = (VectorToSlot){.cursor = cursor, .context = CurrentMemoryContext};
    batch->columns = palloc0(sizeof(SlotColumn) * bms_num_members(columns));
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        batch->columns[batch->column_count++].attnum = (AttrNumber)column;
}

/* In one loop the cache misses in a large dictionary overlap, which row by row they do not. */
static const Datum *look_up(VectorToSlot *batch, SlotColumn *column)
{
    const Vector *vector = column->vector;

    if (batch->rows.count < ROWS_WORTH_A_LOOP || vector->dictionary->values == NULL ||
        vector->dictionary->count == 0)
        return NULL;
    if (column->looked_up == NULL)
        column->looked_up = MemoryContextAlloc(batch->context, sizeof(Datum) * VECTOR_ROWS);
    for (int i = 0; i < batch->rows.count; i++) {
        int row = selection_row(&batch->rows, i);

        column->looked_up[row] = vector->dictionary->values[vector->codes[row]];
    }
    return column->looked_up;
}

void vector_to_slot_decode(VectorToSlot *batch)
{
    for (int c = 0; c < batch->column_count; c++) {
        SlotColumn *column = &batch->columns[c];

        column->vector = entry_cursor_column(batch->cursor, column->attnum, &batch->rows);
        column->values = column->vector->form == VECTOR_DICTIONARY ? look_up(batch, column) : NULL;
    }
    batch->first_row = entry_reader_row_id(batch->cursor->reader, 0);
    batch->decoded = true;
}

void vector_to_slot_prepare_slot(TupleTableSlot *slot)
{
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
}

void vector_to_slot_store(VectorToSlot *batch, int i, TupleTableSlot *slot)
{
    int row = selection_row(&batch->rows, i);

    if (!batch->decoded)
        vector_to_slot_decode(batch);
    ExecClearTuple(slot);
    for (int c = 0; c < batch->column_count; c++) {
        SlotColumn *column = &batch->columns[c];
        int place = column->attnum - 1;

        slot->tts_values[place] = vector_to_slot_value(column, row, &slot->tts_isnull[place]);
    }
    row_to_tid(batch->first_row + row, &slot->tts_tid);
    locked_tids_restore_tid(slot);
    ExecStoreVirtualTuple(slot);
}
