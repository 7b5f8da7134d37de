/*
 * A pass picks the best N rows: it visits segments, and the vectors in each, in the order of the
 * best keys that their zone maps allow, and stops where those cannot beat the Nth. Only those N
 * rows have their other columns decoded. If more rows are fetched, further passes pick ever more of
 * those not yet returned, and a last one sorts the rest, so N is never more than a guess.
 *
 * In a parallel scan an entry belongs to the first process that wants it. One that a process has
 * passed over holds nothing better than what it has returned, so it may still claim it later.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "query/scan/topn.h"
#include "query/scan/topn_heap.h"
#include "query/scan/scan_counters.h"

#define GROWTH_PER_PASS 16
#define MAX_HEAP_ROWS (1 << 20)

/* An entry or a vector, with keys that none of its rows comes before. */
typedef struct ScanUnit {
    KeyTuple best;
    int number;
    bool owned;
} ScanUnit;

struct TopN {
    VectorScan *scan;
    ScanSort *sorter;
    int expected_rows;
    MemoryContext scan_context;
    MemoryContext pass_context;

    bool started;
    bool complete;    /* the sorter has all the rows that are left */
    int capacity;     /* of the next pass; 0 for all */
    bool *nulls_lead; /* for each key: a row in which it is NULL can pass, and comes first */
    int unit_count;
    ScanUnit *units;
    ScanUnit vectors[SEGMENT_MAX_VECTORS];
    int returned_count;
    RowLocation *returned; /* the rows of earlier passes, sorted */
    uint16 rows[VECTOR_ROWS];
};

int topn_max_rows(int keys)
{
    return (int)Min((Size)work_mem * 1024 / topn_heap_row_size(keys), MAX_HEAP_ROWS);
}

TopN *topn_create(ScanSort *sorter, int expected_rows)
{
    TopN *top = palloc0(sizeof(TopN));

    top->scan = sorter->scan;
    top->sorter = sorter;
    top->expected_rows = expected_rows;
    top->scan_context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta top-N", ALLOCSET_DEFAULT_SIZES);
    top->pass_context = AllocSetContextCreate(CurrentMemoryContext, "append_delta top-N heap",
                                              ALLOCSET_DEFAULT_SIZES);
    top->scan->defers_columns = expected_rows > 0;
    return top;
}

void topn_rescan(TopN *top)
{
    top->started = false;
    MemoryContextReset(top->scan_context);
}

/* Points into the zone maps of the zone cache's segment. */
static void find_best(TopN *top, int vector, KeyTuple *best)
{
    for (best->count = 0; best->count < top->sorter->key_count; best->count++) {
        const SortKey *key = &top->sorter->keys[best->count];
        ZoneCacheColumn *zones = top->sorter->sources[best->count].zones;
        const Zone *zone = zones ? zone_cache_zone(top->scan->zone_cache, zones, vector) : NULL;

        if (zone == NULL)
            return;

        const Bounds *bounds =
            zone_order_is_bytewise(&zones->column) ? &zone->bytewise : &zone->ordered;
        bool is_null =
            zone->nulls == zone->rows || (zone->nulls > 0 && top->nulls_lead[best->count]);

        if (!is_null && !(key->descending ? bounds->has_high : bounds->has_low))
            return;
        best->nulls[best->count] = is_null;
        best->values[best->count] = key->descending ? bounds->high : bounds->low;
    }
}

static int compare_units(const void *a, const void *b, void *sorter)
{
    const ScanUnit *x = a;
    const ScanUnit *y = b;
    int result = scan_sort_compare(sorter, &x->best, &y->best);

    return result != 0 ? result : x->number - y->number;
}

static void find_leading_nulls(TopN *top)
{
    top->nulls_lead = palloc(sizeof(bool) * top->sorter->key_count);
    for (int k = 0; k < top->sorter->key_count; k++) {
        ZoneCacheColumn *zones = top->sorter->sources[k].zones;

        top->nulls_lead[k] = top->sorter->keys[k].nulls_first &&
                             !(zones && pruner_rejects_nulls(top->scan->pruner, zones));
    }
}

static ScanUnit make_unit(TopN *top, int entry)
{
    VectorScan *scan = top->scan;
    ScanUnit unit = {.number = entry};

    if (scan->queue.entries[entry].kind != ENTRY_SEGMENT || top->expected_rows == 0)
        return unit;
    if (top->nulls_lead == NULL)
        find_leading_nulls(top);
    unit.best = key_tuple_create(top->sorter->key_count);
    zone_cache_open(scan->zone_cache, &scan->queue.entries[entry]);
    find_best(top, WHOLE_SEGMENT, &unit.best);
    for (int k = 0; k < unit.best.count; k++) {
        const SortKey *key = &top->sorter->keys[k];

        if (!unit.best.nulls[k])
            unit.best.values[k] =
                datumCopy(unit.best.values[k], key->info.by_value, key->info.length);
    }
    return unit;
}

static void start(TopN *top)
{
    VectorScan *scan = top->scan;
    MemoryContext previous = MemoryContextSwitchTo(top->scan_context);

    vector_scan_start(scan);
    top->nulls_lead = NULL;
    top->units = palloc(sizeof(ScanUnit) * scan->queue.header->count);
    top->unit_count = 0;
    for (int entry = 0; entry < scan->queue.header->count; entry++) {
        QualSet proven;

        if (vector_scan_admit(scan, entry, &proven))
            top->units[top->unit_count++] = make_unit(top, entry);
        else
            scan_counters_add_entry(scan, entry, false);
    }
    qsort_interruptible(top->units, top->unit_count, sizeof(ScanUnit), compare_units, top->sorter);
    for (int v = 0; v < SEGMENT_MAX_VECTORS; v++)
        top->vectors[v].best.values = NULL;
    top->returned = palloc(0);
    top->returned_count = 0;
    top->capacity = top->expected_rows;
    top->complete = false;
    top->started = true;
    MemoryContextSwitchTo(previous);
}

static bool can_skip(TopN *top, const TopNHeap *heap, const ScanUnit *unit)
{
    const KeyTuple *threshold = heap ? topn_heap_threshold(heap) : NULL;

    return threshold != NULL && scan_sort_compare(top->sorter, &unit->best, threshold) >= 0;
}

static bool open_unit(TopN *top, ScanUnit *unit)
{
    VectorScan *scan = top->scan;

    unit->owned =
        unit->owned || !scan->is_shared || morsel_queue_claim_whole(&scan->queue, unit->number);
    return unit->owned && vector_scan_open(scan, &scan->cursor, unit->number);
}

static RowLocation first_location(const EntryCursor *cursor)
{
    return row_id(cursor->entry, cursor->vector * VECTOR_ROWS);
}

/* The rows of a vector that pass, less those that an earlier pass returned. */
static Selection read_new_rows(TopN *top, int vector)
{
    Selection rows = entry_cursor_read(&top->scan->cursor, vector);
    RowLocation first = first_location(&top->scan->cursor);
    int at = 0;
    int count = 0;

    if (top->returned_count == 0)
        return rows;
    for (int step = (int)pg_prevpower2_32(top->returned_count); step > 0; step /= 2)
        if (at + step <= top->returned_count && top->returned[at + step - 1] < first)
            at += step;
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        /* A returned row may fail the quals now, if a setting has changed between fetches. */
        while (at < top->returned_count && top->returned[at] < first + row)
            at++;
        if (at == top->returned_count || top->returned[at] != first + row)
            top->rows[count++] = (uint16)row;
    }
    return count == rows.count ? rows : (Selection){count, top->rows};
}

/* Lists the open entry's vectors that could hold one of the best rows, the most promising first. */
static int order_vectors(TopN *top, const TopNHeap *heap)
{
    VectorScan *scan = top->scan;
    const Entry *entry = &scan->queue.entries[scan->cursor.entry];
    int count = 0;

    if (entry->kind == ENTRY_SEGMENT)
        zone_cache_open(scan->zone_cache, entry);
    for (uint64 left = scan->cursor.vectors; left != 0; left &= left - 1) {
        ScanUnit *vector = &top->vectors[count];

        if (vector->best.values == NULL) {
            MemoryContext previous = MemoryContextSwitchTo(top->scan_context);

            vector->best = key_tuple_create(top->sorter->key_count);
            MemoryContextSwitchTo(previous);
        }
        vector->number = pg_rightmost_one_pos64(left);
        vector->best.count = 0;
        if (entry->kind == ENTRY_SEGMENT)
            find_best(top, vector->number, &vector->best);
        count += !can_skip(top, heap, vector);
    }
    qsort_arg(top->vectors, count, sizeof(ScanUnit), compare_units, top->sorter);
    return count;
}

static bool search_entry(TopN *top, TopNHeap *heap)
{
    int count = order_vectors(top, heap);

    for (int i = 0; i < count && !can_skip(top, heap, &top->vectors[i]); i++) {
        Selection rows = read_new_rows(top, top->vectors[i].number);

        if (rows.count > 0 && !topn_heap_offer(heap, &rows, first_location(&top->scan->cursor)))
            return false;
    }
    return true;
}

static bool search(TopN *top, TopNHeap *heap)
{
    for (int i = 0; i < top->unit_count; i++) {
        ScanUnit *unit = &top->units[i];

        if (can_skip(top, heap, unit))
            scan_counters_add_entry(top->scan, unit->number, false);
        else if (open_unit(top, unit) && !search_entry(top, heap))
            return false;
    }
    return true;
}

static int compare_locations(const void *a, const void *b)
{
    return (*(const RowLocation *)a > *(const RowLocation *)b) -
           (*(const RowLocation *)a < *(const RowLocation *)b);
}

/* Decodes the rows at some sorted locations into the sorter. */
static void fetch_rows(TopN *top, const RowLocation *locations, int count)
{
    EntryCursor *cursor = &top->scan->cursor;

    for (int i = 0; i < count;) {
        RowLocation vector = locations[i] / VECTOR_ROWS;
        Selection rows = {0, top->rows};

        CHECK_FOR_INTERRUPTS();
        entry_cursor_reopen(cursor, (int)row_slot(locations[i]));
        entry_cursor_seek(cursor, (int)(vector % SEGMENT_MAX_VECTORS));
        for (; i < count && locations[i] / VECTOR_ROWS == vector; i++)
            top->rows[rows.count++] = locations[i] % VECTOR_ROWS;
        scan_sort_add(top->sorter, &rows);
    }
}

static void fetch_heap_rows(TopN *top, const TopNHeap *heap)
{
    int count = topn_heap_count(heap);
    int total = top->returned_count + count;

    top->returned = repalloc(top->returned, sizeof(RowLocation) * total);

    RowLocation *fresh = top->returned + top->returned_count;

    topn_heap_list(heap, fresh);
    qsort(fresh, count, sizeof(RowLocation), compare_locations);
    fetch_rows(top, fresh, count);
    if (top->returned_count > 0)
        qsort(top->returned, total, sizeof(RowLocation), compare_locations);
    top->returned_count = total;
    top->complete = count < top->capacity;
    top->capacity *= GROWTH_PER_PASS;
}

/* False if the heap would not fit in memory. */
static bool run_pass(TopN *top)
{
    if (top->capacity == 0 || top->capacity > topn_max_rows(top->sorter->key_count))
        return false;

    MemoryContext previous = MemoryContextSwitchTo(top->pass_context);
    TopNHeap *heap = topn_heap_create(top->sorter, top->capacity);

    MemoryContextSwitchTo(previous);

    bool fits = search(top, heap);

    if (fits)
        fetch_heap_rows(top, heap);
    MemoryContextReset(top->pass_context);
    return fits;
}

static void sort_rest(TopN *top)
{
    for (int i = 0; i < top->unit_count; i++) {
        if (!open_unit(top, &top->units[i]))
            continue;
        for (uint64 left = top->scan->cursor.vectors; left != 0; left &= left - 1) {
            Selection rows = read_new_rows(top, pg_rightmost_one_pos64(left));

            scan_sort_add(top->sorter, &rows);
        }
    }
    top->complete = true;
}

bool topn_next(TopN *top, bool forward, TupleTableSlot *slot)
{
    if (!top->started)
        start(top);
    while (!scan_sort_step(top->sorter, forward)) {
        if (top->complete)
            return false;
        scan_sort_clear(top->sorter);
        if (!run_pass(top))
            sort_rest(top);
        scan_sort_finish(top->sorter);
        vector_scan_finish(top->scan);
    }
    scan_sort_store(top->sorter, slot);
    return true;
}
