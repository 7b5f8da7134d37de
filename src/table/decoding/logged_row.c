/* Shrinks a row until a WAL record can hold it. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/toast_internals.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/decoding/heap_record.h"
#include "table/decoding/logged_row.h"
#include "table/decoding/toast_table.h"

/* Shorter values gain too little from compression. */
#define COMPRESS_FROM_BYTES 128

/* No less than the size of the row's tuple, and at most a bitmap of NULLs more. */
static Size tuple_size(const LoggedRow *row)
{
    TupleDesc desc = RelationGetDescr(row->rel);

    return MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(desc->natts)) +
           heap_compute_data_size(desc, row->values, row->nulls);
}

/* 0 unless the column holds a value of variable length. */
static Size varlena_size(const LoggedRow *row, int column)
{
    if (row->nulls[column] || TupleDescAttr(RelationGetDescr(row->rel), column)->attlen != -1)
        return 0;
    return VARSIZE_ANY(DatumGetPointer(row->values[column]));
}

static void compress_values(LoggedRow *row)
{
    TupleDesc desc = RelationGetDescr(row->rel);

    for (int i = 0; i < desc->natts; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(desc, i);

        if (varlena_size(row, i) < COMPRESS_FROM_BYTES ||
            VARATT_IS_COMPRESSED(DatumGetPointer(row->values[i])) ||
            (column->attstorage != TYPSTORAGE_EXTENDED && column->attstorage != TYPSTORAGE_MAIN))
            continue;
        CHECK_FOR_INTERRUPTS();

        Datum compressed = toast_compress_datum(row->values[i], column->attcompression);

        if (DatumGetPointer(compressed) != NULL)
            row->values[i] = compressed;
    }
}

LoggedRow logged_row_prepare(Relation rel, const Datum *values, const bool *nulls)
{
    TupleDesc desc = RelationGetDescr(rel);
    LoggedRow row = {.rel = rel, .values = palloc(desc->natts * (sizeof(Datum) + sizeof(bool)))};
    Size unpadded = 0;

    row.nulls = (bool *)(row.values + desc->natts);
    for (int i = 0; i < desc->natts; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(desc, i);

        row.values[i] = values[i];
        row.nulls[i] = nulls[i] || column->attisdropped;
        if (row.nulls[i])
            continue;
        if (column->attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(values[i])))
            row.values[i] = PointerGetDatum(
                detoast_external_attr((struct varlena *)DatumGetPointer(values[i])));
        unpadded = att_addlength_datum(unpadded, column->attlen, row.values[i]);
    }

    /* Padding cannot make a row below the threshold a large one. */
    if (unpadded > TOAST_TUPLE_THRESHOLD) {
        compress_values(&row);
        row.is_large = tuple_size(&row) > MAX_NEW_TUPLE_BYTES;
    }
    return row;
}

static void refuse_size(const LoggedRow *row, Size limit)
{
    ereport(ERROR,
            (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
             errmsg("row of table \"%s\" is too big for logical decoding",
                    RelationGetRelationName(row->rel)),
             errdetail("It needs %zu bytes, and the maximum is %zu.", tuple_size(row), limit),
             errhint("If the table's changes need not be decoded, set its option "
                     "logical_decoding to off.")));
}

/* The functions of a type with plain storage would not follow a pointer. */
static int largest_toastable(const LoggedRow *row)
{
    TupleDesc desc = RelationGetDescr(row->rel);
    Size most = TOAST_POINTER_SIZE;
    int largest = -1;

    for (int i = 0; i < desc->natts; i++) {
        if (varlena_size(row, i) > most && TypeIsToastable(TupleDescAttr(desc, i)->atttypid)) {
            most = varlena_size(row, i);
            largest = i;
        }
    }
    return largest;
}

HeapTuple logged_row_form_new(LoggedRow *row)
{
    /* Decoding expects a tuple that has chunks to fit in a page. */
    while (row->is_large && tuple_size(row) > MaxHeapTupleSize) {
        int column = largest_toastable(row);

        if (column < 0)
            refuse_size(row, MaxHeapTupleSize);
        row->values[column] = toast_table_log_value(row->rel, row->values[column], column + 1);
    }
    return heap_form_tuple(RelationGetDescr(row->rel), row->values, row->nulls);
}

HeapTuple logged_row_form_old(const LoggedRow *row)
{
    if (row->is_large && tuple_size(row) > MAX_OLD_TUPLE_BYTES)
        refuse_size(row, MAX_OLD_TUPLE_BYTES);
    return heap_form_tuple(RelationGetDescr(row->rel), row->values, row->nulls);
}
