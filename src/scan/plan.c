/* Makes the scan's paths and plans out of nodes that core can copy and send to workers. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_operator.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "scan/plan.h"
#include "scan/source.h"

/* Core lets a leakproof qual run ahead of row security if it costs fewer operators than this. */
#define CHEAP_QUAL_OPERATORS 10

typedef struct RankedQual {
    RestrictInfo *restriction;
    Index security_level;
    Cost cost;
    int place;
} RankedQual;

static int compare_ranks(const void *a, const void *b)
{
    const RankedQual *x = a;
    const RankedQual *y = b;

    if (x->security_level != y->security_level)
        return x->security_level < y->security_level ? -1 : 1;
    if (x->cost != y->cost)
        return x->cost < y->cost ? -1 : 1;
    return x->place - y->place;
}

static RankedQual rank_qual(RestrictInfo *restriction, int place)
{
    QualCost cost;

    cost_qual_eval_node(&cost, (Node *)restriction, NULL);

    bool early =
        restriction->leakproof && cost.per_tuple < CHEAP_QUAL_OPERATORS * cpu_operator_cost;

    return (RankedQual){restriction, early ? 0 : restriction->security_level, cost.per_tuple,
                        place};
}

static bool is_ordering_operator(Oid op)
{
    CatCList *memberships = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(op));
    bool found = false;

    for (int i = 0; i < memberships->n_members; i++)
        found |=
            ((Form_pg_amop)GETSTRUCT(&memberships->members[i]->tuple))->amopmethod == BTREE_AM_OID;
    ReleaseSysCacheList(memberships);
    return found;
}

/* A built-in comparison or LIKE of a bare column, which no value of the column can make fail. */
static bool is_plain_test(const Expr *qual)
{
    Oid op;
    List *args;

    if (IsA(qual, OpExpr)) {
        op = ((const OpExpr *)qual)->opno;
        args = ((const OpExpr *)qual)->args;
    } else if (IsA(qual, ScalarArrayOpExpr)) {
        op = ((const ScalarArrayOpExpr *)qual)->opno;
        args = ((const ScalarArrayOpExpr *)qual)->args;
    } else {
        return false;
    }
    return op < FirstGenbkiObjectId && list_length(args) == 2 &&
           (op == OID_TEXT_LIKE_OP || is_ordering_operator(op)) &&
           plan_key_column(linitial(args)) != InvalidAttrNumber &&
           !contain_var_clause(lsecond(args));
}

/* To run ahead of quals that core would put first, it must neither fail nor leak past a policy. */
static bool may_overtake(const RestrictInfo *restriction, Index barrier)
{
    return !contain_leaked_vars((Node *)restriction->clause) ||
           (restriction->security_level <= barrier && is_plain_test(restriction->clause));
}

void source_split_quals(List *restrictions, List **vectorised, List **residual)
{
    RankedQual *ranked = palloc(sizeof(RankedQual) * list_length(restrictions));
    int count = 0;
    ListCell *cell;

    foreach (cell, restrictions)
        if (!lfirst_node(RestrictInfo, cell)->pseudoconstant)
            ranked[count++] = rank_qual(lfirst(cell), foreach_current_index(cell));
    qsort(ranked, count, sizeof(RankedQual), compare_ranks);

    Index barrier = UINT_MAX; /* the lowest security level among the residual quals */

    *vectorised = NIL;
    *residual = NIL;
    for (int i = 0; i < count; i++) {
        const RestrictInfo *restriction = ranked[i].restriction;

        if (vector_expr_supported(restriction->clause) &&
            (*residual == NIL || may_overtake(restriction, barrier))) {
            *vectorised = lappend(*vectorised, restriction->clause);
        } else {
            *residual = lappend(*residual, restriction->clause);
            barrier = Min(barrier, restriction->security_level);
        }
    }
    pfree(ranked);
}

/* The places in custom_private. That of a path also ends with the keys. */
enum {
    PRIVATE_NUMBERS,
    PRIVATE_OPERATORS,
    PRIVATE_COLLATIONS,
    PRIVATE_NULLS_FIRST,
    PRIVATE_KEYS
};

static Plan *make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targetlist,
                       List *restrictions, List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    List *quals;

    source_split_quals(restrictions, &quals, &scan->scan.plan.qual);
    scan->scan.plan.targetlist = targetlist;
    scan->scan.scanrelid = rel->relid;
    scan->flags = path->flags;
    scan->methods = &scan_plan_methods;
    scan->custom_exprs = list_make2(quals, list_nth(path->custom_private, PRIVATE_KEYS));
    scan->custom_private = list_truncate(list_copy(path->custom_private), PRIVATE_KEYS);
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {
    .CustomName = SCAN_NODE_NAME,
    .PlanCustomPath = make_plan,
};

Path *plan_make_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, Relids required_outer,
                     int workers, const ScanOrder *order)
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
    custom->custom_private =
        list_make5(list_make3_int(order->mode, order->expected_rows, workers > 0), order->operators,
                   order->collations, order->nulls_first, order->keys);
    return path;
}

AttrNumber plan_key_column(const Expr *expr)
{
    expr = expr_strip_relabels(expr);
    return IsA(expr, Var) ? Max(((const Var *)expr)->varattno, InvalidAttrNumber)
                          : InvalidAttrNumber;
}

bool plan_limit_is_sure(const PlannerInfo *root)
{
    return root->limit_tuples > 0 && bms_membership(root->all_baserels) == BMS_SINGLETON;
}

void plan_unpack(const CustomScan *scan, ScanPlan *plan)
{
    List *numbers = list_nth(scan->custom_private, PRIVATE_NUMBERS);

    plan->quals = linitial(scan->custom_exprs);
    plan->divides_work = lthird_int(numbers);
    plan->order = (ScanOrder){
        .mode = linitial_int(numbers),
        .expected_rows = lsecond_int(numbers),
        .keys = lsecond(scan->custom_exprs),
        .operators = list_nth(scan->custom_private, PRIVATE_OPERATORS),
        .collations = list_nth(scan->custom_private, PRIVATE_COLLATIONS),
        .nulls_first = list_nth(scan->custom_private, PRIVATE_NULLS_FIRST),
    };
}
