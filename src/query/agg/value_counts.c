/* Sorts tallies as records. Those of the current keys wait in a tuplestore once they are added up.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "query/agg/value_counts.h"
#include "compat.h"
#include "table/write/segment_writer.h"
#include "compute/sort/external_sort.h"

/* The keys, the set's number, the value and its count. */
#define MOST_FIELDS (TALLIES_MAX_KEYS + 3)

struct ValueCounts {
    MemoryContext context;
    int key_count;
    RowFormat format;
    PackedField fields[MOST_FIELDS];
    ZoneColumn orders[MOST_FIELDS];
    PackedKey keys;
    PackedKey keys_and_value;
    ExternalSort *sorter;
    const char *next; /* the first record of the next keys */

    PackedRowBuffer first; /* of the current keys */
    Vector vectors[MOST_FIELDS];
    Datum values[MOST_FIELDS];
    Tuplestorestate *waiting;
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

static void lay_out_records(ValueCounts *tallies, TupleDesc desc)
{
    StaticAssertStmt(MOST_FIELDS - 1 <= MAX_SORT_FIELDS, "the sorter must take every key");
    tallies->format = (RowFormat){.count = desc->natts, .fields = tallies->fields};
    for (int f = 0; f < desc->natts; f++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(desc, f);

        tallies->fields[f] =
            (PackedField){.type = value_type_of(attribute),
                          .alignment = (int)att_align_nominal(1, attribute->attalign)};
        zone_column_init(&tallies->orders[f], attribute);
        if (f < tallies->key_count)
            packed_key_add(&tallies->keys, &tallies->fields[f], &tallies->orders[f]);
        if (f <= tallies->key_count)
            packed_key_add(&tallies->keys_and_value, &tallies->fields[f], &tallies->orders[f]);
    }
    packed_format_finish(&tallies->format);
}

static Vector flat_words(const GroupTable *groups, int column, uint32 first, int count)
{
    return (Vector){.form = VECTOR_FLAT,
                    .rows = count,
                    .values = (const Datum *)groups->columns[column].words + first};
}

static void add_table(ValueCounts *tallies, const AggArgument *term, PackedBatch *batch,
                      KeyColumn *columns)
{
    const GroupTable *groups = term->distinct->groups;
    const Vector *vectors[MOST_FIELDS];
    Datum spellings[VECTOR_ROWS];
    int value = tallies->key_count;
    bool nulls[VECTOR_ROWS];

    for (uint32 first = 0; first < groups->count; first += VECTOR_ROWS) {
        Selection rows = {Min(VECTOR_ROWS, groups->count - first), NULL};
        Vector spelled = {
            .form = VECTOR_FLAT, .rows = rows.count, .nulls = nulls, .values = spellings};
        Vector counts = flat_words(groups, term->tally->column, first, rows.count);

        CHECK_FOR_INTERRUPTS();
        for (int k = 0; k <= value; k++)
            vectors[k] = group_table_key_column(groups, k, first, rows.count, &columns[k]);
        for (int i = 0; term->spelling && i < rows.count; i++)
            spellings[i] = accumulator_value(term->spelling, first + i, &nulls[i]);
        if (term->spelling)
            vectors[value] = &spelled;
        vectors[value + 1] = &counts;
        for (int from = 0; from < rows.count; from += RECORD_BATCH) {
            packed_batch_fill(batch, vectors, &rows, from);
            external_sort_add(tallies->sorter, batch);
        }
    }
}

ValueCounts *value_counts_sort(const AggSink *pipeline, const AggArgument *term)
{
    MemoryContext context = AllocSetContextCreate(MemoryContextGetParent(pipeline->scratch),
                                                  "append_delta tallies", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Size memory = Max((Size)work_mem * 1024, SORTER_LEAST_MEMORY);
    ValueCounts *tallies = palloc0(sizeof(ValueCounts));
    KeyColumn *columns = palloc((pipeline->key_count + 1) * sizeof(KeyColumn));

    tallies->context = context;
    tallies->key_count = pipeline->key_count;
    lay_out_records(tallies, describe(lappend(list_copy(pipeline->key_exprs), term->expr)));
    tallies->sorter =
        external_sort_create(&tallies->keys_and_value, memory, memory, radix_check_interrupts);
    tallies->waiting = tuplestore_begin_heap(false, false, Max(work_mem / 4, 64));
    tallies->slot = MakeSingleTupleTableSlot(describe(list_make1(term->expr)), &TTSOpsMinimalTuple);

    PackedBatch *batch = packed_batch_create(&tallies->format);

    MemoryContextSwitchTo(caller);
    while (partitioned_agg_next(term->distinct))
        add_table(tallies, term, batch, columns);
    MemoryContextSwitchTo(context);
    external_sort_finish(tallies->sorter);
    tallies->next = external_sort_next(tallies->sorter);
    MemoryContextSwitchTo(caller);
    return tallies;
}

void value_counts_end(ValueCounts *tallies)
{
    tuplestore_end(tallies->waiting);
    external_sort_destroy(tallies->sorter);
    MemoryContextDelete(tallies->context);
}

static void show_keys(ValueCounts *tallies, const char *record, const Vector **keys)
{
    static const bool is_null = true;

    for (int k = 0; k < tallies->key_count; k++) {
        tallies->values[k] = packed_value(&tallies->fields[k], record);
        tallies->vectors[k] =
            (Vector){.form = VECTOR_FLAT,
                     .rows = 1,
                     .nulls = packed_is_null(&tallies->fields[k], record) ? &is_null : NULL,
                     .values = &tallies->values[k]};
        keys[k] = &tallies->vectors[k];
    }
}

int64 value_counts_next_keys(ValueCounts *tallies, const Vector **keys)
{
    const PackedField *value = &tallies->fields[tallies->key_count];
    int64 rows = 0;

    if (!tallies->next)
        return 0;

    MemoryContext caller = MemoryContextSwitchTo(tallies->context);
    const char *first =
        packed_room_copy(&tallies->first, tallies->next, packed_length(tallies->next));

    ExecClearTuple(tallies->slot);
    tuplestore_clear(tallies->waiting);
    do {
        Datum tally[2] = {packed_value(value, tallies->next),
                          packed_value(value + 1, tallies->next)};
        bool nulls[2] = {packed_is_null(value, tallies->next), false};

        rows += DatumGetInt64(tally[1]);
        tuplestore_putvalues(tallies->waiting, tallies->slot->tts_tupleDescriptor, tally, nulls);
        tallies->next = external_sort_next(tallies->sorter);
    } while (tallies->next && packed_compare(&tallies->keys, 0, first, tallies->next) == 0);
    MemoryContextSwitchTo(caller);
    show_keys(tallies, first, keys);
    return rows;
}

int64 value_counts_next_value(ValueCounts *tallies, NullableDatum *value)
{
    MemoryContext caller = MemoryContextSwitchTo(tallies->context);
    bool found = tuplestore_gettupleslot(tallies->waiting, true, false, tallies->slot);

    MemoryContextSwitchTo(caller);
    CHECK_FOR_INTERRUPTS();
    if (!found)
        return 0;
    slot_getallattrs(tallies->slot);
    *value = (NullableDatum){tallies->slot->tts_values[0], tallies->slot->tts_isnull[0]};
    return DatumGetInt64(tallies->slot->tts_values[1]);
}
