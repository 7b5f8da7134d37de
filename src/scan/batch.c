/* Turns vectors into rows: see batch.h. */
#include "postgres.h"

#include "scan/batch.h"

void batch_init(Batch *batch, Cursor *cursor)
{
    const Bitmapset *columns = cursor->source->columns;

    *batch = (Batch){.cursor = cursor};
    batch->columns = palloc(sizeof(BatchColumn) * bms_num_members(columns));
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        batch->columns[batch->column_count++].attnum = (AttrNumber)column;
}

void batch_decode(Batch *batch)
{
    for (int c = 0; c < batch->column_count; c++)
        batch->columns[c].vector =
            cursor_column(batch->cursor, batch->columns[c].attnum, &batch->rows);
    batch->decoded = true;
}

void batch_prepare_slot(TupleTableSlot *slot)
{
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
}

void batch_store(Batch *batch, int i, TupleTableSlot *slot)
{
    int row = selection_row(&batch->rows, i);

    if (!batch->decoded)
        batch_decode(batch);
    ExecClearTuple(slot);
    for (int c = 0; c < batch->column_count; c++) {
        BatchColumn *column = &batch->columns[c];
        int place = column->attnum - 1;

        slot->tts_values[place] =
            vector_value(column->vector, row, &column->decimal, &slot->tts_isnull[place]);
    }
    row_to_tid(reader_row_id(batch->cursor->reader, row), &slot->tts_tid);
    ExecStoreVirtualTuple(slot);
}
