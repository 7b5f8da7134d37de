/* Makes the scan's paths and plans out of nodes that core can copy and send to workers. */
#include "postgres.h"

#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "query/prune/expr_effects.h"
#include "query/exec/scan_node.h"
#include "query/planner/scan_plan.h"
#include "query/prune/row_security.h"

/* Core lets a leakproof qual run ahead of row security if it costs fewer operators than this. */
#define CHEAP_QUAL_OPERATORS 10

typedef struct RankedQual {
    Node *qual;
    bool waits; /* for the table's own quals */
    Index security_level;
    Cost cost;
    int place;
} RankedQual;

static int compare_ranks(const void *a, const void *b)
{
    const RankedQual *x = a;
    const RankedQual *y = b;

    if (x->waits != y->waits)
        return x->waits ? 1 : -1;
    if (x->security_level != y->security_level)
        return x->security_level < y->security_level ? -1 : 1;
    if (x->cost != y->cost)
        return x->cost < y->cost ? -1 : 1;
    return x->place - y->place;
}

static RankedQual rank_qual(PlannerInfo *root, Node *qual, int place)
{
    QualCost cost;

    cost_qual_eval_node(&cost, qual, root);

    RankedQual ranked = {.qual = qual, .cost = cost.per_tuple, .place = place};

    if (IsA(qual, RestrictInfo)) {
        const RestrictInfo *restriction = (RestrictInfo *)qual;

        if (!restriction->leakproof || cost.per_tuple >= CHEAP_QUAL_OPERATORS * cpu_operator_cost)
            ranked.security_level = restriction->security_level;
    }
    return ranked;
}

/* With `in_scan`, a join's clause that may fail comes last, as it would if the join ran it. */
static List *order_quals(PlannerInfo *root, List *quals, bool in_scan)
{
    RankedQual *ranked = palloc(sizeof(RankedQual) * list_length(quals));
    int count = list_length(quals);
    List *ordered = NIL;

    for (int i = 0; i < count; i++) {
        const RestrictInfo *restriction = list_nth(quals, i);

        ranked[i] = rank_qual(root, list_nth(quals, i), i);
        ranked[i].waits = in_scan && bms_membership(restriction->clause_relids) == BMS_MULTIPLE &&
                          expr_may_fail(root, (Node *)restriction->clause);
    }
    qsort(ranked, count, sizeof(RankedQual), compare_ranks);
    for (int i = 0; i < count; i++)
        ordered = lappend(ordered, ranked[i].qual);
    pfree(ranked);
    return ordered;
}

List *scan_plan_order_quals(PlannerInfo *root, List *quals)
{
    return order_quals(root, quals, false);
}

/* To run ahead of quals that core would put first, it must neither fail nor leak past a policy. */
static bool may_overtake(PlannerInfo *root, const RestrictInfo *restriction, Index barrier)
{
    Node *clause = (Node *)restriction->clause;

    return !expr_may_fail(root, clause) &&
           (restriction->security_level <= barrier || !contain_leaked_vars(clause));
}

/* One comparison, which zone maps cannot settle without its operands. */
static bool is_single_test(const Expr *qual)
{
    return IsA(qual, OpExpr) || IsA(qual, ScalarArrayOpExpr);
}

/* As scan_plan_split_quals(), but it leaves them in their RestrictInfos. */
static void split_restrictions(PlannerInfo *root, List *restrictions, List **vectorised,
                               List **residual)
{
    Index barrier = UINT_MAX; /* the lowest security level among the residual quals */
    bool after_volatile = false;
    ListCell *cell;

    *vectorised = NIL;
    *residual = NIL;
    foreach (cell, order_quals(root, restrictions, true)) {
        RestrictInfo *restriction = lfirst(cell);

        if (restriction->pseudoconstant)
            continue;

        /* In a supported qual, that can only be an uncorrelated subquery. */
        bool is_volatile = expr_is_volatile(root, (Node *)restriction->clause);

        if (!after_volatile && vector_expr_supported(restriction->clause) &&
            (!is_volatile || is_single_test(restriction->clause)) &&
            (*residual == NIL || may_overtake(root, restriction, barrier))) {
            *vectorised = lappend(*vectorised, restriction);
        } else {
            *residual = lappend(*residual, restriction);
            barrier = Min(barrier, restriction->security_level);
        }
        after_volatile |= is_volatile;
    }
}

void scan_plan_split_quals(PlannerInfo *root, List *restrictions, List **vectorised,
                           List **residual)
{
    split_restrictions(root, restrictions, vectorised, residual);
    *vectorised = extract_actual_clauses(*vectorised, false);
    *residual = extract_actual_clauses(*residual, false);
}

static Plan *make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targetlist,
                       List *restrictions, List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    List *levels = NIL;
    List *quals;
    List *residual;
    ListCell *cell;

    split_restrictions(root, restrictions, &quals, &residual);
    foreach (cell, quals)
        levels = lappend_int(levels, (int)lfirst_node(RestrictInfo, cell)->security_level);
    scan->scan.plan.qual = extract_actual_clauses(residual, false);
    scan->scan.plan.targetlist = targetlist;
    scan->scan.scanrelid = rel->relid;
    scan->flags = path->flags;
    scan->methods = &scan_node_methods;
    scan->custom_exprs = linitial(path->custom_private);
    scan->custom_private = lsecond(path->custom_private);

    ScanSpec spec = scan_spec_unpack(scan);

    spec.quals = extract_actual_clauses(quals, false);
    spec.security_levels = levels;
    scan_spec_pack(&spec, scan);
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {
    .CustomName = SCAN_NODE_NAME,
    .PlanCustomPath = make_plan,
};

Path *scan_plan_make_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
                          Relids required_outer, int workers, const ScanOrder *order)
{
    static const ScanOrder unordered = {.mode = SCAN_UNORDERED};
    CustomPath *custom = makeNode(CustomPath);
    Path *path = &custom->path;

    if (order == NULL)
        order = &unordered;
    path->pathtype = T_CustomScan;
    path->parent = rel;
    path->pathtarget = target;
    path->param_info = get_baserel_parampathinfo(root, rel, required_outer);
    path->parallel_aware = workers > 0;
    path->parallel_safe = rel->consider_parallel;
    path->parallel_workers = workers;
    path->rows = path->param_info ? path->param_info->ppi_rows : rel->rows;
    custom->flags =
        CUSTOMPATH_SUPPORT_PROJECTION | (workers > 0 ? 0 : CUSTOMPATH_SUPPORT_BACKWARD_SCAN);
    custom->methods = &path_methods;

    ScanSpec spec = {.hides_rows = row_security_hides_rows(root, rel),
                     .divides_work = workers > 0,
                     .order = *order};
    CustomScan packed;

    scan_spec_pack(&spec, &packed);
    custom->custom_private = list_make2(packed.custom_exprs, packed.custom_private);
    return path;
}

bool scan_plan_limit_is_sure(const PlannerInfo *root)
{
    return root->limit_tuples > 0 && bms_membership(root->all_baserels) == BMS_SINGLETON;
}
