/* Prints a scan's columns, quals and counters. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "query/scan/scan_explain.h"

static const char *const counter_labels[SCAN_COUNTERS] = {
    [BUCKETS_READ] = "Buckets Read",   [BUCKETS_PRUNED] = "Buckets Pruned",
    [SEGMENTS_READ] = "Segments Read", [SEGMENTS_PRUNED] = "Segments Pruned",
    [ROWS_READ] = "Rows Read",         [ROWS_REMOVED] = "Rows Removed by Vectorized Filter",
};

char *scan_explain_deparse(VectorScan *scan, Node *expression, List *ancestors, ExplainState *es)
{
    List *context = set_deparse_context_plan(es->deparse_cxt, scan->parent->plan, ancestors);

    return deparse_expression(expression, context, es->verbose, false);
}

static void explain_quals(const char *label, VectorScan *scan, List *quals, List *ancestors,
                          ExplainState *es)
{
    if (quals != NIL)
        ExplainPropertyText(
            label, scan_explain_deparse(scan, (Node *)make_ands_explicit(quals), ancestors, es),
            es);
}

static void explain_columns(VectorScan *scan, ExplainState *es)
{
    Bitmapset *columns = bms_union(scan->columns, scan->qual_columns);
    List *names = NIL;

    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(scan->rel), column - 1);

        names = lappend(names, pstrdup(quote_identifier(NameStr(attribute->attname))));
    }
    if (names != NIL || es->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyList("Columns Read", names, es);
}

void scan_explain(VectorScan *scan, List *ancestors, ExplainState *es)
{
    List *pruning = NIL;
    ListCell *cell;

    foreach (cell, scan->quals)
        if (pruner_uses(scan->pruner, foreach_current_index(cell)))
            pruning = lappend(pruning, lfirst(cell));
    explain_columns(scan, es);
    explain_quals("Pruning Filter", scan, pruning, ancestors, es);
    explain_quals("Vectorized Filter", scan, scan->quals, ancestors, es);
    if (es->analyze && scan->hides_rows)
        ExplainPropertyText("Counters", "returned rows only", es);

    for (int counter = 0; es->analyze && counter < SCAN_COUNTERS; counter++) {
        uint64 total = scan->counters ? pg_atomic_read_u64(&scan->counters->values[counter]) : 0;

        if (counter != ROWS_REMOVED || total > 0 || es->format != EXPLAIN_FORMAT_TEXT)
            ExplainPropertyUInteger(counter_labels[counter], NULL, total, es);
    }
}
