/* What EXPLAIN counts and shows of a source. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "query/scan/entry_cursor.h"

static const char *const counter_labels[SCAN_COUNTERS] = {
    [BUCKETS_READ] = "Buckets Read",   [BUCKETS_PRUNED] = "Buckets Pruned",
    [SEGMENTS_READ] = "Segments Read", [SEGMENTS_PRUNED] = "Segments Pruned",
    [ROWS_READ] = "Rows Read",         [ROWS_REMOVED] = "Rows Removed by Vectorized Filter",
};

typedef struct EntryPlace {
    uint32 slot;
    int entry;
} EntryPlace;

static void add(VectorScan *source, Counter counter, int64 amount)
{
    pg_atomic_fetch_add_u64(&source->tally->counters[counter], amount);
}

/* An entry counts once in a scan, however often it is visited: as read if it ever was. */
static void count_entry(VectorScan *source, int entry, bool read)
{
    MorselQueueItem *item = &source->agenda.items[entry];

    if (item->bucket == NO_BUCKET)
        return;

    MorselQueueBucket *bucket = &source->agenda.buckets[item->bucket];
    uint32 before = pg_atomic_fetch_or_u32(&item->fate, read ? FATE_READ : FATE_PRUNED);

    if (!read && before == 0) {
        add(source, SEGMENTS_PRUNED, 1);
        if (pg_atomic_add_fetch_u32(&bucket->segments_pruned, 1) == bucket->segments)
            add(source, BUCKETS_PRUNED, 1);
    }
    if (!read || (before & FATE_READ))
        return;
    add(source, SEGMENTS_READ, 1);
    if (pg_atomic_add_fetch_u32(&bucket->segments_read, 1) == 1)
        add(source, BUCKETS_READ, 1);
    if (before & FATE_PRUNED) {
        add(source, SEGMENTS_PRUNED, -1);
        if (pg_atomic_fetch_sub_u32(&bucket->segments_pruned, 1) == bucket->segments)
            add(source, BUCKETS_PRUNED, -1);
    }
}

void vector_scan_count_entry(VectorScan *source, int entry, bool read)
{
    if (source->tally != NULL && !source->hides_rows)
        count_entry(source, entry, read);
}

static inline bool counts_returned(const VectorScan *source)
{
    return source->tally != NULL && source->hides_rows && source->started;
}

void source_count_start(VectorScan *source)
{
    for (int entry = 0; counts_returned(source) && entry < source->agenda.header->count; entry++)
        count_entry(source, entry, false);
}

void source_count_returned(VectorScan *source, int entry, int64 rows)
{
    if (!counts_returned(source))
        return;
    count_entry(source, entry, true);
    add(source, ROWS_READ, rows);
}

static HTAB *map_slots(const VectorScan *source)
{
    const MorselQueue *agenda = &source->agenda;
    HASHCTL control = {
        .keysize = sizeof(uint32), .entrysize = sizeof(EntryPlace), .hcxt = source->context};
    HTAB *places = hash_create("append_delta entries", agenda->header->count, &control,
                               HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

    for (int entry = 0; entry < agenda->header->count; entry++)
        ((EntryPlace *)hash_search(places, &agenda->entries[entry].slot, HASH_ENTER, NULL))->entry =
            entry;
    return places;
}

void source_count_returned_row(VectorScan *source, RowId row)
{
    uint32 slot = row_slot(row);

    if (!counts_returned(source))
        return;
    if (source->entry_places == NULL)
        source->entry_places = map_slots(source);

    const EntryPlace *place = hash_search(source->entry_places, &slot, HASH_FIND, NULL);

    if (place != NULL)
        source_count_returned(source, place->entry, 1);
}

char *vector_scan_deparse(VectorScan *source, Node *expression, List *ancestors, ExplainState *es)
{
    List *context = set_deparse_context_plan(es->deparse_cxt, source->parent->plan, ancestors);

    return deparse_expression(expression, context, es->verbose, false);
}

static void explain_quals(const char *label, VectorScan *source, List *quals, List *ancestors,
                          ExplainState *es)
{
    if (quals != NIL)
        ExplainPropertyText(
            label, vector_scan_deparse(source, (Node *)make_ands_explicit(quals), ancestors, es),
            es);
}

static void explain_columns(VectorScan *source, ExplainState *es)
{
    Bitmapset *columns = bms_union(source->columns, source->qual_columns);
    List *names = NIL;

    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(source->rel), column - 1);

        names = lappend(names, pstrdup(quote_identifier(NameStr(attribute->attname))));
    }
    if (names != NIL || es->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyList("Columns Read", names, es);
}

void vector_scan_explain(VectorScan *const *sources, int count, List *ancestors, ExplainState *es)
{
    VectorScan *first = sources[0];
    List *pruning = NIL;
    ListCell *cell;

    foreach (cell, first->quals)
        if (pruner_uses(first->pruner, foreach_current_index(cell)))
            pruning = lappend(pruning, lfirst(cell));
    explain_columns(first, es);
    explain_quals("Pruning Filter", first, pruning, ancestors, es);
    explain_quals("Vectorized Filter", first, first->quals, ancestors, es);
    if (es->analyze && first->hides_rows)
        ExplainPropertyText("Counters", "returned rows only", es);

    for (int counter = 0; es->analyze && counter < SCAN_COUNTERS; counter++) {
        uint64 total = 0;

        for (int i = 0; i < count; i++)
            if (sources[i]->tally != NULL)
                total += pg_atomic_read_u64(&sources[i]->tally->counters[counter]);
        if (counter != ROWS_REMOVED || total > 0 || es->format != EXPLAIN_FORMAT_TEXT)
            ExplainPropertyUInteger(counter_labels[counter], NULL, total, es);
    }
}
