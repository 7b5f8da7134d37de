/* What EXPLAIN shows of the node. */
#include "postgres.h"

#include "utils/ruleutils.h"

#include "query/planner/agg_node.h"
#include "compat.h"
#include "query/scan/scan_explain.h"

static char *deparse(Node *expr, const AggNode *node, List *ancestors, const ExplainState *es)
{
    List *context = set_deparse_context_plan(es->deparse_cxt, node->scan.ss.ps.plan, ancestors);

    return deparse_expression(expr, context, es->verbose || list_length(es->rtable) > 1, false);
}

static void explain_keys(const AggNode *node, List *ancestors, ExplainState *es)
{
    List *columns = ((CustomScan *)node->scan.ss.ps.plan)->custom_scan_tlist;
    List *keys = NIL;

    for (int k = 0; k < list_length(node->spec->keys); k++)
        keys = lappend(keys, deparse((Node *)list_nth_node(TargetEntry, columns, k)->expr, node,
                                     ancestors, es));
    if (keys != NIL)
        ExplainPropertyList("Group Key", keys, es);
}

static void explain_joins(const AggNode *node, ExplainState *es)
{
    List *types = NIL;
    ListCell *cell;

    foreach (cell, node->spec->joins) {
        JoinType type = ((JoinSpec *)lfirst(cell))->type;

        types = lappend(types, type == JOIN_INNER  ? "Inner"
                               : type == JOIN_LEFT ? "Left"
                               : type == JOIN_SEMI ? "Semi"
                                                   : "Anti");
    }
    if (types != NIL)
        ExplainPropertyList("Star Joins", types, es);
}

/* The counters are left to the scans, so that a sum over the plan counts nothing twice. */
static void explain_reading(const AggNode *node, List *ancestors, ExplainState *es)
{
    VectorScan *scan = plan_source_first_scan(join_probe_facts(node->probe));
    bool analyze = es->analyze;

    if (!scan)
        return;
    es->analyze = false;
    scan_explain(scan, lcons(node->scan.ss.ps.plan, list_copy(ancestors)), es);
    es->analyze = analyze;
}

void agg_explain(CustomScanState *state, List *ancestors, ExplainState *es)
{
    const AggNode *node = (AggNode *)state;
    const AggSpec *spec = node->spec;
    bool many = node->counters.has_run ? node->counters.has_many_groups : spec->expects_shuffle;

    ExplainPropertyText("Aggregate Strategy",
                        many && spec->may_shuffle ? "shuffle" : "scatter-gather", es);
    explain_keys(node, ancestors, es);
    if (spec->sets != NIL)
        ExplainPropertyInteger("Grouping Sets", NULL, list_length(spec->sets), es);
    explain_joins(node, es);
    if (spec->order_columns != NIL)
        ExplainPropertyInteger("Groups Wanted", NULL, spec->limit, es);
    explain_reading(node, ancestors, es);
    if (es->analyze && (node->counters.file_bytes > 0 || es->format != EXPLAIN_FORMAT_TEXT))
        ExplainPropertyUInteger("Disk Usage", "kB", (node->counters.file_bytes + 1023) / 1024, es);
}
