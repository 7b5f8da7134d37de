/* What EXPLAIN counts and shows of a source. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "scan/cursor.h"

static const char *const counter_labels[SCAN_COUNTERS] = {
    [BUCKETS_READ] = "Buckets Read",   [BUCKETS_PRUNED] = "Buckets Pruned",
    [SEGMENTS_READ] = "Segments Read", [SEGMENTS_PRUNED] = "Segments Pruned",
    [ROWS_READ] = "Rows Read",         [ROWS_REMOVED] = "Rows Removed by Vectorized Filter",
};

/* An entry counts once in a scan, however often it is visited: as read if it ever was. */
void source_count_entry(Source *source, int entry, bool read)
{
    AgendaItem *item = &source->agenda.items[entry];

    if (source->tally == NULL || item->bucket == NO_BUCKET)
        return;

    AgendaBucket *bucket = &source->agenda.buckets[item->bucket];
    uint32 before = pg_atomic_fetch_or_u32(&item->fate, read ? FATE_READ : FATE_PRUNED);

    if (!read && before == 0) {
        source_count(source, SEGMENTS_PRUNED, 1);
        if (pg_atomic_add_fetch_u32(&bucket->segments_pruned, 1) == bucket->segments)
            source_count(source, BUCKETS_PRUNED, 1);
    }
    if (!read || (before & FATE_READ))
        return;
    source_count(source, SEGMENTS_READ, 1);
    if (pg_atomic_add_fetch_u32(&bucket->segments_read, 1) == 1)
        source_count(source, BUCKETS_READ, 1);
    if (before & FATE_PRUNED) {
        source_count(source, SEGMENTS_PRUNED, -1);
        if (pg_atomic_fetch_sub_u32(&bucket->segments_pruned, 1) == bucket->segments)
            source_count(source, BUCKETS_PRUNED, -1);
    }
}

char *source_deparse(Source *source, Node *expression, List *ancestors, ExplainState *es)
{
    List *context = set_deparse_context_plan(es->deparse_cxt, source->parent->plan, ancestors);

    return deparse_expression(expression, context, es->verbose, false);
}

static void explain_quals(const char *label, Source *source, List *quals, List *ancestors,
                          ExplainState *es)
{
    if (quals != NIL)
        ExplainPropertyText(
            label, source_deparse(source, (Node *)make_ands_explicit(quals), ancestors, es), es);
}

static void explain_columns(Source *source, ExplainState *es)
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

void source_explain(Source *const *sources, int count, List *ancestors, ExplainState *es)
{
    Source *first = sources[0];
    List *pruning = NIL;
    ListCell *cell;

    foreach (cell, first->quals)
        if (pruner_uses(first->pruner, foreach_current_index(cell)))
            pruning = lappend(pruning, lfirst(cell));
    explain_columns(first, es);
    explain_quals("Pruning Filter", first, pruning, ancestors, es);
    explain_quals("Vectorized Filter", first, first->quals, ancestors, es);

    for (int counter = 0; es->analyze && counter < SCAN_COUNTERS; counter++) {
        uint64 total = 0;

        for (int i = 0; i < count; i++)
            if (sources[i]->tally != NULL)
                total += pg_atomic_read_u64(&sources[i]->tally->counters[counter]);
        if (counter != ROWS_REMOVED || total > 0 || es->format != EXPLAIN_FORMAT_TEXT)
            ExplainPropertyUInteger(counter_labels[counter], NULL, total, es);
    }
}
