/* Splits scans from their filters: see lift_scan.h. */
#include "postgres.h"

#include "access/table.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "query/lift/lift_scan.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/plan_tree.h"
#include "query/scan/scan_spec.h"
#include "storage/relation/options.h"

/* In units of cpu_operator_cost, for a value of one of our tables. */
#define SCAN_VALUE 0.15

bool scan_reads_plain_columns(Plan *plan)
{
    ListCell *cell;

    foreach (cell, pull_var_clause((Node *)plan_expressions(plan), 0)) {
        if (lfirst_node(Var, cell)->varattno <= 0)
            return false;
    }
    return true;
}

static BaseRelation *relation_of(const Translation *translation, const Plan *plan)
{
    ListCell *cell;

    if (!IsA(plan, SeqScan) && !IsA(plan, IndexScan) && !IsA(plan, IndexOnlyScan) &&
        !IsA(plan, BitmapHeapScan) && !IsA(plan, FunctionScan) && !IsA(plan, ValuesScan) &&
        !IsA(plan, CteScan) && !plan_scans_vectors(plan))
        return NULL;

    const Alias *alias = rt_fetch(((Scan *)plan)->scanrelid, translation->statement->rtable)->eref;

    foreach (cell, translation->relations) {
        if (((BaseRelation *)lfirst(cell))->alias == alias)
            return lfirst(cell);
    }
    return NULL;
}

typedef struct QualSplit {
    const Lifter *lifter;
    bool has_policies;
    bool keeps_subqueries;
    List *moved;
    int moved_level; /* the lowest security level among them */
    bool is_impossible;
} QualSplit;

/*
 * A qual that has effects follows those before it out of the scan, since it must not see what they
 * remove. A policy never leaves. `level` is -1 if it is not known.
 */
static bool moves_out(QualSplit *split, Node *qual, int level)
{
    bool is_correlated = lifter_is_correlated(split->lifter, qual);
    bool follows = split->moved != NIL && (level < 0 || level >= split->moved_level) &&
                   exprs_have_effects(split->lifter->translation, qual);

    if (!is_correlated && !follows && (split->keeps_subqueries || !contain_subplans(qual)))
        return false;
    split->is_impossible |= split->has_policies && level < 0;
    split->moved_level = split->moved == NIL ? level : Min(level, split->moved_level);
    split->moved = lappend(split->moved, qual);
    return true;
}

static void split_vector_quals(QualSplit *split, CustomScan *plan)
{
    ScanSpec spec = scan_spec_unpack(plan);
    ScanSpec kept = spec;
    ListCell *qual;
    ListCell *level;

    kept.quals = kept.security_levels = NIL;
    forboth (qual, spec.quals, level, spec.security_levels) {
        if (!moves_out(split, lfirst(qual), lfirst_int(level))) {
            kept.quals = lappend(kept.quals, lfirst(qual));
            kept.security_levels = lappend_int(kept.security_levels, lfirst_int(level));
        }
    }
    scan_spec_pack(&kept, plan);
}

/* Core's estimate counted the quals and subqueries that have left. */
static void estimate_without_moved(const BaseRelation *relation, Plan *plan)
{
    plan->plan_rows = relation->plain_rows;
    plan->startup_cost = 0;
    if (plan_scans_vectors(plan))
        plan->total_cost = relation->tuples * (1 + list_length(plan->targetlist)) *
                           (IsA(plan, ForeignScan) ? PARQUET_VALUE_COST : SCAN_VALUE) *
                           cpu_operator_cost;
    else if (IsA(plan, SeqScan))
        plan->total_cost = relation->pages * seq_page_cost + relation->tuples * cpu_tuple_cost;
    else
        plan->total_cost = Min(plan->total_cost, plan->plan_rows * random_page_cost);
}

static bool has_plain_targets(const Plan *plan)
{
    ListCell *cell;

    foreach (cell, plan->targetlist) {
        if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
            return false;
    }
    return true;
}

static void forget_replaced_params(const Lifter *lifter, Plan *plan)
{
    Bitmapset *used = expr_params(lifter->translation, plan_expressions(plan));
    ListCell *cell;

    /* These may depend on a parameter by way of another plan. */
    if (IsA(plan, CteScan) || IsA(plan, BitmapHeapScan))
        return;
    foreach (cell, lifter->params) {
        if (!bms_is_member(lfirst_int(cell), used))
            plan->extParam = bms_del_member(plan->extParam, lfirst_int(cell));
    }
}

/* False, with the scan unchanged, if there is nothing to move or it may not be moved. */
static bool split_scan(const Lifter *lifter, Logical *scan, Demand demand, Lifted *lifted)
{
    bool has_policies = scan->relation->has_policies;
    QualSplit split = {lifter, has_policies, .keeps_subqueries = has_policies || demand.is_limited};
    Plan *plan = plan_copy_node(scan->plan);
    List *targets = plan->targetlist;
    List *quals = plan->qual;
    ListCell *cell;

    if (plan_is_our_scan(plan))
        split_vector_quals(&split, (CustomScan *)plan);
    plan->qual = NIL;
    foreach (cell, quals) {
        if (!moves_out(&split, lfirst(cell), -1))
            plan->qual = lappend(plan->qual, lfirst(cell));
    }

    bool moves_targets =
        (!demand.is_limited && contain_subplans((Node *)targets)) ||
        lifter_is_correlated(lifter, targets) ||
        (demand.takes_vectors && plan_scans_vectors(plan) && !has_plain_targets(plan));

    if (split.is_impossible || (split.moved == NIL && !moves_targets))
        return false;
    plan->targetlist = NIL;
    scan->plan = plan;
    *lifted = lift_output(lifter, scan, split.moved, targets, &(VarScope){.scan = scan});
    if (split.moved != NIL || contain_subplans((Node *)targets))
        estimate_without_moved(scan->relation, plan);
    forget_replaced_params(lifter, plan);
    return true;
}

/* A reader's columns are the CTE's, which may have more in its target list than the query shows. */
static Lifted lift_cte_scan(const Lifter *lifter, Plan *plan, Subplan *source)
{
    Logical *reader = columns_read_subplan(lifter->translation, source);

    reader->alias = ((Scan *)plan)->scanrelid;
    return lift_output(lifter, reader, plan->qual, plan->targetlist,
                       &(VarScope){.scanned = reader->columns});
}

static void describe_table_columns(const Translation *translation, const Logical *scan)
{
    Relation table = table_open(
        rt_fetch(((Scan *)scan->plan)->scanrelid, translation->statement->rtable)->relid, NoLock);
    TableOptions options = {0};
    ListCell *target;
    ListCell *id;

    if (plan_is_our_scan(scan->plan) && !scan_spec_unpack((CustomScan *)scan->plan).hides_rows)
        options_get(table, &options);
    forboth (target, scan->plan->targetlist, id, scan->columns) {
        const Var *var = (Var *)lfirst_node(TargetEntry, target)->expr;
        LogicalColumn *column = column_get(translation, lfirst_int(id));

        if (!IsA(var, Var) || IS_SPECIAL_VARNO(var->varno) || var->varattno <= 0)
            continue;

        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), var->varattno - 1);

        column->name = pstrdup(NameStr(attribute->attname));
        column->leads_key = options.key_count > 0 && options.key[0] == var->varattno;
    }
    table_close(table, NoLock);
}

Lifted lift_scan(const Lifter *lifter, Plan *plan, Demand demand)
{
    Translation *translation = lifter->translation;
    Logical *scan = logical_make(LOGICAL_CORE, NULL);
    Lifted lifted;

    if (IsA(plan, CteScan) &&
        translation_subplan(translation, ((CteScan *)plan)->ctePlanId)->is_materialized)
        return lift_cte_scan(lifter, plan,
                             translation_subplan(translation, ((CteScan *)plan)->ctePlanId));
    scan->plan = plan;
    scan->relation = relation_of(translation, plan);
    if (!scan->relation || !split_scan(lifter, scan, demand, &lifted)) {
        scan->columns = columns_define(translation, plan->targetlist);
        lifted = (Lifted){scan, scan->columns};
    }
    if (scan->relation && scan->relation->is_table)
        describe_table_columns(translation, scan);
    return lifted;
}
