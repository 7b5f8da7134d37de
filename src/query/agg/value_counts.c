/* Sorts the counts. Those of the current keys wait in a tuplestore while they are added up. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "query/agg/value_counts.h"
#include "compat.h"
#include "compute/sort/external_sort.h"

/* The keys, the set's number, the value and its count. */
#define MAX_FIELDS (VALUE_COUNTS_MAX_KEYS + 3)

struct ValueCounts {
    MemoryContext context;
    int key_count;
    RowFormat format;
    PackedField fields[MAX_FIELDS];
    RowOrder keys;
    RowOrder keys_and_value;
    ExternalSort *sorter;
    const char *next; /* the first row of the next keys */

    PackedRowBuffer first; /* of the current keys */
    Vector vectors[MAX_FIELDS];
    Datum values[MAX_FIELDS];
    Tuplestorestate *pending;
    TupleTableSlot *slot;
};

static TupleDesc describe(List *exprs)
{
    TupleDesc desc = CreateTemplateTupleDesc(list_length(exprs) + 1);
    ListCell *cell;

    foreach (cell, exprs) {
        AttrNumber number = foreach_current_index(cell) + 1;

        TupleDescInitEntry(desc, number, NULL, exprType(lfirst(cell)), -1, 0);
        TupleDescInitEntryCollation(desc, number, exprCollation(lfirst(cell)));
    }
    TupleDescInitEntry(desc, desc->natts, NULL, INT8OID, -1, 0);
    return desc;
}

static void init_row_format(ValueCounts *counts, TupleDesc desc)
{
    counts->format = (RowFormat){.count = desc->natts, .fields = counts->fields};
    for (int f = 0; f < desc->natts; f++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(desc, f);
        TypeInfo info;

        type_info_init(&info, attribute->atttypid, attribute->attcollation);

        SortKey key = sort_key_ascending(&info);

        counts->fields[f] = packed_field_of_column(attribute);
        if (f < counts->key_count)
            row_order_add(&counts->keys, &counts->fields[f], &key);
        if (f <= counts->key_count)
            row_order_add(&counts->keys_and_value, &counts->fields[f], &key);
    }
    packed_format_finish(&counts->format);
}

static Vector flat_words(const GroupTable *groups, int column, uint32 first, int count)
{
    return (Vector){.form = VECTOR_FLAT,
                    .rows = count,
                    .values = (const Datum *)groups->columns[column].words + first};
}

static void add_table(ValueCounts *counts, const AggArgument *arg, PackedBatch *batch,
                      KeyColumn *columns)
{
    const GroupTable *groups = arg->distinct->groups;
    const Vector *vectors[MAX_FIELDS];
    Datum first_values[VECTOR_ROWS];
    int value = counts->key_count;
    bool nulls[VECTOR_ROWS];

    for (uint32 first = 0; first < groups->count; first += VECTOR_ROWS) {
        Selection rows = {Min(VECTOR_ROWS, groups->count - first), NULL};
        Vector first_vector = {
            .form = VECTOR_FLAT, .rows = rows.count, .nulls = nulls, .values = first_values};
        Vector frequencies = flat_words(groups, arg->value_count->column, first, rows.count);

        CHECK_FOR_INTERRUPTS();
        for (int k = 0; k <= value; k++)
            vectors[k] = group_table_key_column(groups, k, first, rows.count, &columns[k]);
        for (int i = 0; arg->first_value && i < rows.count; i++)
            first_values[i] = accumulator_value(arg->first_value, first + i, &nulls[i]);
        if (arg->first_value)
            vectors[value] = &first_vector;
        vectors[value + 1] = &frequencies;
        external_sort_add_vectors(counts->sorter, batch, vectors, &rows);
    }
}

ValueCounts *value_counts_sort(const AggSink *sink, const AggArgument *arg)
{
    MemoryContext context = AllocSetContextCreate(
        MemoryContextGetParent(sink->scratch), "append_delta value counts", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Size memory = (Size)work_mem * 1024;
    ValueCounts *counts = palloc0(sizeof(ValueCounts));
    KeyColumn *columns = palloc((sink->key_count + 1) * sizeof(KeyColumn));

    counts->context = context;
    counts->key_count = sink->key_count;
    init_row_format(counts, describe(lappend(list_copy(sink->key_exprs), arg->expr)));
    counts->sorter = external_sort_create(&counts->keys_and_value, memory, memory, NULL);
    counts->pending = tuplestore_begin_heap(false, false, Max(work_mem / 4, 64));
    counts->slot = MakeSingleTupleTableSlot(describe(list_make1(arg->expr)), &TTSOpsMinimalTuple);

    PackedBatch *batch = packed_batch_create(&counts->format);

    MemoryContextSwitchTo(caller);
    while (partitioned_agg_next(arg->distinct))
        add_table(counts, arg, batch, columns);
    MemoryContextSwitchTo(context);
    external_sort_finish(counts->sorter);
    counts->next = external_sort_next(counts->sorter);
    MemoryContextSwitchTo(caller);
    return counts;
}

void value_counts_end(ValueCounts *counts)
{
    tuplestore_end(counts->pending);
    external_sort_destroy(counts->sorter);
    MemoryContextDelete(counts->context);
}

static void load_keys(ValueCounts *counts, const char *row, const Vector **keys)
{
    static const bool is_null = true;

    for (int k = 0; k < counts->key_count; k++) {
        counts->values[k] = packed_value(&counts->fields[k], row);
        counts->vectors[k] =
            (Vector){.form = VECTOR_FLAT,
                     .rows = 1,
                     .nulls = packed_is_null(&counts->fields[k], row) ? &is_null : NULL,
                     .values = &counts->values[k]};
        keys[k] = &counts->vectors[k];
    }
}

int64 value_counts_next_keys(ValueCounts *counts, const Vector **keys)
{
    const PackedField *value = &counts->fields[counts->key_count];
    int64 rows = 0;

    if (!counts->next)
        return 0;

    MemoryContext caller = MemoryContextSwitchTo(counts->context);
    const char *first =
        packed_buffer_copy(&counts->first, counts->next, packed_length(counts->next));

    ExecClearTuple(counts->slot);
    tuplestore_clear(counts->pending);
    do {
        Datum pair[2] = {packed_value(value, counts->next), packed_value(value + 1, counts->next)};
        bool nulls[2] = {packed_is_null(value, counts->next), false};

        rows += DatumGetInt64(pair[1]);
        tuplestore_putvalues(counts->pending, counts->slot->tts_tupleDescriptor, pair, nulls);
        counts->next = external_sort_next(counts->sorter);
    } while (counts->next && row_order_compare(&counts->keys, 0, first, counts->next) == 0);
    MemoryContextSwitchTo(caller);
    load_keys(counts, first, keys);
    return rows;
}

int64 value_counts_next_value(ValueCounts *counts, NullableDatum *value)
{
    MemoryContext caller = MemoryContextSwitchTo(counts->context);
    bool found = tuplestore_gettupleslot(counts->pending, true, false, counts->slot);

    MemoryContextSwitchTo(caller);
    CHECK_FOR_INTERRUPTS();
    if (!found)
        return 0;
    slot_getallattrs(counts->slot);
    *value = (NullableDatum){counts->slot->tts_values[0], counts->slot->tts_isnull[0]};
    return DatumGetInt64(counts->slot->tts_values[1]);
}
