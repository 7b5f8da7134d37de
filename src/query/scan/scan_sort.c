/* Feeds core's tuplesort from vectors. A tuple has the keys, the other columns and the row's id. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "query/prune/settings.h"
#include "query/scan/scan_sort.h"
#include "table/dml/locked_tids.h"
#include "compute/vector/type_info.h"

static bool is_default_order(Oid op, Oid type)
{
    TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

    return op == entry->lt_opr || op == entry->gt_opr;
}

/* Unlike core's comparators, it takes bounds that are not valid strings. */
static int compare_bytes(Datum a, Datum b, SortSupport sort)
{
    return varlena_compare(a, b);
}

static void init_key(ScanSort *sorter, const ScanOrder *order, int place)
{
    SortKey *key = &sorter->keys[place];
    Expr *expr = list_nth(order->keys, place);
    Oid type = exprType((Node *)expr);

    key->op = list_nth_oid(order->operators, place);
    key->sort.ssup_cxt = CurrentMemoryContext;
    key->sort.ssup_collation = list_nth_oid(order->collations, place);
    key->sort.ssup_nulls_first = list_nth_int(order->nulls_first, place);
    PrepareSortSupportFromOrderingOp(key->op, &key->sort);
    get_typlenbyval(type, &key->length, &key->by_value);
    key->is_integer = type_orders_as_integer(type) && is_default_order(key->op, type);
    key->column = scan_order_key_column(expr);
    if (key->column == InvalidAttrNumber) {
        key->expr =
            vector_expr_compile(expr, sorter->scan->parent, vector_scan_input(sorter->scan));
    } else if (scan_pruning_enabled) {
        ZoneCacheColumn *zones = zone_cache_column(sorter->scan->zone_cache, key->column);

        if (is_default_order(key->op, zones->column.info.type) &&
            zones->column.info.collation == key->sort.ssup_collation)
            key->zones = zones;
        if (key->zones != NULL && zone_order_is_bytewise(&zones->column))
            key->sort.comparator = compare_bytes;
    }
}

static int find_key(const ScanSort *sorter, AttrNumber column)
{
    for (int k = 0; k < sorter->key_count; k++)
        if (sorter->keys[k].column == column)
            return k;
    return -1;
}

/* Also sets the places of the columns, which need none of their own if they are keys. */
static TupleDesc describe_tuples(ScanSort *sorter, const ScanOrder *order)
{
    TupleDesc table = RelationGetDescr(sorter->scan->rel);
    int count = sorter->key_count;

    for (int c = 0; c < sorter->batch.column_count; c++) {
        int key = find_key(sorter, sorter->batch.columns[c].attnum);

        sorter->places[c] = key >= 0 ? key : count++;
    }

    TupleDesc descriptor = CreateTemplateTupleDesc(count + 1);

    for (int k = 0; k < sorter->key_count; k++)
        TupleDescInitEntry(descriptor, (AttrNumber)(k + 1), NULL,
                           exprType(list_nth(order->keys, k)), -1, 0);
    for (int c = 0; c < sorter->batch.column_count; c++)
        if (sorter->places[c] >= sorter->key_count)
            TupleDescCopyEntry(descriptor, (AttrNumber)(sorter->places[c] + 1), table,
                               sorter->batch.columns[c].attnum);
    TupleDescInitBuiltinEntry(descriptor, (AttrNumber)(count + 1), "row", INT8OID, -1, 0);
    return descriptor;
}

ScanSort *scan_sort_create(VectorScan *scan, const ScanOrder *order, bool random_access)
{
    ScanSort *sorter = palloc0(sizeof(ScanSort));
    int keys = list_length(order->keys);

    sorter->scan = scan;
    sorter->random_access = random_access;
    sorter->key_count = keys;
    sorter->keys = palloc0(sizeof(SortKey) * keys);
    sorter->vectors = palloc(sizeof(Vector *) * keys);
    sorter->decimals = palloc(sizeof(DecimalBuffer) * keys);
    for (int k = 0; k < keys; k++)
        init_key(sorter, order, k);
    vector_to_slot_init(&sorter->batch, &scan->cursor);
    sorter->places = palloc(sizeof(int) * sorter->batch.column_count);

    TupleDesc descriptor = describe_tuples(sorter, order);

    sorter->input = ExecInitExtraTupleSlot(scan->parent->state, descriptor, &TTSOpsVirtual);
    sorter->output = ExecInitExtraTupleSlot(scan->parent->state, descriptor, &TTSOpsMinimalTuple);
    return sorter;
}

void scan_sort_clear(ScanSort *sorter)
{
    if (sorter->state == NULL)
        return;
    ExecClearTuple(sorter->output);
    tuplesort_end(sorter->state);
    sorter->state = NULL;
}

void scan_sort_rescan(ScanSort *sorter)
{
    scan_sort_clear(sorter);
    for (int k = 0; k < sorter->key_count; k++)
        if (sorter->keys[k].expr != NULL)
            vector_expr_rescan(sorter->keys[k].expr);
}

static void begin_sort(ScanSort *sorter)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->scan->context);
    int count = sorter->key_count;
    AttrNumber *places = palloc(sizeof(AttrNumber) * count);
    Oid *operators = palloc(sizeof(Oid) * count);
    Oid *collations = palloc(sizeof(Oid) * count);
    bool *nulls_first = palloc(sizeof(bool) * count);

    for (int k = 0; k < count; k++) {
        places[k] = (AttrNumber)(k + 1);
        operators[k] = sorter->keys[k].op;
        collations[k] = sorter->keys[k].sort.ssup_collation;
        nulls_first[k] = sorter->keys[k].sort.ssup_nulls_first;
    }
    sorter->state = tuplesort_begin_heap(
        sorter->input->tts_tupleDescriptor, count, places, operators, collations, nulls_first,
        work_mem, NULL, sorter->random_access ? TUPLESORT_RANDOMACCESS : TUPLESORT_NONE);
    pfree(places);
    pfree(operators);
    pfree(collations);
    pfree(nulls_first);
    MemoryContextSwitchTo(previous);
}

const Vector *scan_sort_key_vector(ScanSort *sorter, int key, const Selection *rows)
{
    if (sorter->keys[key].expr != NULL)
        return vector_expr_evaluate(sorter->keys[key].expr, rows, NULL);
    return vector_scan_column(sorter->scan, sorter->keys[key].column, rows);
}

static void add_row(ScanSort *sorter, int row)
{
    TupleTableSlot *slot = ExecClearTuple(sorter->input);
    int last = slot->tts_tupleDescriptor->natts - 1;

    for (int k = 0; k < sorter->key_count; k++)
        slot->tts_values[k] =
            vector_value(sorter->vectors[k], row, &sorter->decimals[k], &slot->tts_isnull[k]);
    for (int c = 0; c < sorter->batch.column_count; c++) {
        SlotColumn *column = &sorter->batch.columns[c];
        int place = sorter->places[c];

        slot->tts_values[place] = vector_to_slot_value(column, row, &slot->tts_isnull[place]);
    }
    slot->tts_values[last] = UInt64GetDatum(sorter->batch.first_row + row);
    slot->tts_isnull[last] = false;
    tuplesort_puttupleslot(sorter->state, ExecStoreVirtualTuple(slot));
}

void scan_sort_add(ScanSort *sorter, const Selection *rows)
{
    if (rows->count == 0)
        return;
    if (sorter->state == NULL)
        begin_sort(sorter);
    vector_to_slot_set(&sorter->batch, *rows);
    vector_to_slot_decode(&sorter->batch);
    for (int k = 0; k < sorter->key_count; k++)
        sorter->vectors[k] = scan_sort_key_vector(sorter, k, rows);
    for (int i = 0; i < rows->count; i++)
        add_row(sorter, selection_row(rows, i));
}

void scan_sort_add_entry(ScanSort *sorter)
{
    EntryCursor *cursor = &sorter->scan->cursor;

    for (uint64 left = cursor->vectors; left != 0; left &= left - 1) {
        Selection rows = entry_cursor_read(cursor, pg_rightmost_one_pos64(left));

        scan_sort_add(sorter, &rows);
    }
}

void scan_sort_sort(ScanSort *sorter)
{
    if (sorter->state != NULL)
        tuplesort_performsort(sorter->state);
}

bool scan_sort_step(ScanSort *sorter, bool forward)
{
    if (sorter->state == NULL ||
        !tuplesort_gettupleslot(sorter->state, forward, false, sorter->output, NULL))
        return false;
    slot_getallattrs(sorter->output);
    return true;
}

KeyTuple scan_sort_keys(const ScanSort *sorter)
{
    return (KeyTuple){sorter->key_count, sorter->output->tts_values, sorter->output->tts_isnull};
}

void scan_sort_store(const ScanSort *sorter, TupleTableSlot *slot)
{
    const TupleTableSlot *sorted = sorter->output;

    ExecClearTuple(slot);
    for (int c = 0; c < sorter->batch.column_count; c++) {
        int place = sorter->batch.columns[c].attnum - 1;

        slot->tts_values[place] = sorted->tts_values[sorter->places[c]];
        slot->tts_isnull[place] = sorted->tts_isnull[sorter->places[c]];
    }
    row_to_tid(DatumGetUInt64(sorted->tts_values[sorted->tts_nvalid - 1]), &slot->tts_tid);
    locked_tids_restore_tid(slot);
    ExecStoreVirtualTuple(slot);
}

KeyTuple scan_sort_make_keys(const ScanSort *sorter)
{
    Datum *values = palloc((sizeof(Datum) + sizeof(bool)) * sorter->key_count);

    return (KeyTuple){sorter->key_count, values, (bool *)(values + sorter->key_count)};
}
