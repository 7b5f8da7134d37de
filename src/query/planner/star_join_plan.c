/* Chooses the fact table of a join and the order of its dimensions, and sorts out the clauses. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "query/planner/input_paths.h"
#include "query/planner/detoasted_size.h"
#include "query/planner/star_join_plan.h"
#include "compat.h"
#include "query/prune/expr_effects.h"
#include "compute/expr/expr.h"
#include "compute/vector/group_table.h"
#include "compute/vector/type_info.h"
#include "query/planner/scan_cost.h"

/* What a dimension's row takes in memory, beside its values. */
#define ROW_OVERHEAD 32
#define COLUMN_OVERHEAD 16
#define MAX_DIMENSION_ROWS (HASH_ENTRY_MASK / 4.0)

/* The outer, semi or anti join that has the relation on its inner side, if any. */
static SpecialJoinInfo *special_join_of(PlannerInfo *root, const RelOptInfo *rel)
{
    ListCell *cell;

    foreach (cell, root->join_info_list) {
        SpecialJoinInfo *info = lfirst(cell);

        if (bms_overlap(info->syn_righthand, rel->relids))
            return info;
    }
    return NULL;
}

static bool joins_are_simple(PlannerInfo *root)
{
    ListCell *cell;

    foreach (cell, root->join_info_list) {
        SpecialJoinInfo *info = lfirst(cell);

        if (info->jointype == JOIN_FULL || bms_membership(info->syn_righthand) != BMS_SINGLETON)
            return false;
    }
    return root->placeholder_list == NIL;
}

/* The rows before any filter. Estimates of filters can be far out, and a dimension cannot spill. */
static double stored_rows(PlannerInfo *root, const RelOptInfo *rel)
{
    RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
    double rows = 0;
    ListCell *cell;

    if (entry->rtekind == RTE_VALUES)
        return rel->tuples;
    if (!entry->inh)
        return entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_FOREIGN_TABLE
                   ? Max(rel->tuples, rel->rows)
                   : INFINITY;
    foreach (cell, root->append_rel_list) {
        AppendRelInfo *info = lfirst(cell);
        RelOptInfo *child = root->simple_rel_array[info->child_relid];

        if (info->parent_relid == rel->relid && child && !IS_DUMMY_REL(child))
            rows += stored_rows(root, child);
    }
    return rows;
}

static bool dimensions_fit(PlannerInfo *root, List *dimensions)
{
    double room = (double)get_hash_memory_limit();
    ListCell *cell;
    ListCell *column;

    foreach (cell, dimensions) {
        RelOptInfo *rel = lfirst(cell);
        double rows = stored_rows(root, rel);

        if (rows > MAX_DIMENSION_ROWS)
            return false;
        foreach (column, rel->reltarget->exprs) {
            if (!IsA(lfirst(column), Var) || get_typlen(exprType(lfirst(column))) == -2)
                return false;
        }

        double estimated = rows * rel->reltarget->width;

        /* Only a table that seems to fit is worth measuring. */
        room -= rows * (ROW_OVERHEAD + COLUMN_OVERHEAD * list_length(rel->reltarget->exprs));
        if (estimated > room)
            return false;

        double measured = detoasted_size_of_values(root, rel);

        room -= Max(estimated, measured);
    }
    return room >= 0;
}

/* The clause with the dimension on its right, if it can serve as a key; otherwise NULL. */
static OpExpr *key_clause(const RestrictInfo *info, Relids joined, Relids dimension)
{
    if (!info->can_join || !OidIsValid(info->hashjoinoperator))
        return NULL;

    OpExpr *clause = copyObject((OpExpr *)info->clause);
    Oid left;
    Oid right;

    op_input_types(clause->opno, &left, &right);
    if (left != right && !(type_is_integer(left) && type_is_integer(right)))
        return NULL;
    if (bms_is_subset(info->left_relids, joined) && bms_equal(info->right_relids, dimension))
        return clause;
    if (!bms_is_subset(info->right_relids, joined) || !bms_equal(info->left_relids, dimension) ||
        !OidIsValid(get_commutator(clause->opno)))
        return NULL;
    CommuteOpExpr(clause);
    return clause;
}

/* The clauses that become due when a dimension joins; `all` has both sides. */
static List *due_clauses(PlannerInfo *root, List *members, Relids joined, Relids all,
                         RelOptInfo *dimension, SpecialJoinInfo *special)
{
    List *clauses = NIL;
    ListCell *member;
    ListCell *cell;

    foreach (member, lappend(list_copy(members), dimension)) {
        foreach (cell, ((RelOptInfo *)lfirst(member))->joininfo) {
            RestrictInfo *info = lfirst(cell);

            if (bms_is_subset(info->required_relids, all) &&
                !bms_is_subset(info->required_relids, joined) &&
                compat_clause_fits(info, bms_union(joined, dimension->relids)))
                clauses = list_append_unique_ptr(clauses, info);
        }
    }
    return list_concat(clauses, compat_implied_equalities(root, all, joined, dimension, special));
}

/* NULL if the dimension cannot be looked up from what has been joined so far. */
static JoinSpec *plan_join(PlannerInfo *root, List *members, Relids joined, RelOptInfo *dimension,
                           Relids *all)
{
    SpecialJoinInfo *special = special_join_of(root, dimension);
    JoinSpec *join = palloc0(sizeof(JoinSpec));
    ListCell *cell;

    if (special && !bms_is_subset(special->min_lefthand, joined))
        return NULL;
    join->type = special ? special->jointype : JOIN_INNER;
    *all = compat_add_outer_join(bms_union(joined, dimension->relids), special);
    foreach (cell, scan_plan_order_quals(
                       root, due_clauses(root, members, joined, *all, dimension, special))) {
        RestrictInfo *info = lfirst(cell);
        bool decides_match = !IS_OUTER_JOIN(join->type) || !RINFO_IS_PUSHED_DOWN(info, *all);
        OpExpr *key = decides_match ? key_clause(info, joined, dimension->relids) : NULL;

        if (info->pseudoconstant || !vector_expr_supported(info->clause))
            return NULL;
        if (key)
            join->clauses = lappend(join->clauses, key);
        else if (join->type == JOIN_INNER || !decides_match)
            join->quals = lappend(join->quals, info->clause);
        else
            return NULL;
    }
    return join->clauses != NIL && list_length(join->clauses) <= GROUP_MAX_KEYS ? join : NULL;
}

static double share_kept(const RelOptInfo *rel)
{
    return rel->rows / Max(rel->tuples, 1);
}

static int compare_shares(const ListCell *a, const ListCell *b)
{
    double left = share_kept(lfirst(a));
    double right = share_kept(lfirst(b));

    return (left > right) - (left < right);
}

/* Whether it may fail on a row of the facts, or of an earlier dimension. */
static bool probing_may_fail(PlannerInfo *root, const JoinSpec *join)
{
    ListCell *cell;

    foreach (cell, join->clauses)
        if (expr_may_fail(root, linitial(lfirst_node(OpExpr, cell)->args)))
            return true;
    return expr_may_fail(root, (Node *)join->quals);
}

static bool loading_may_fail(PlannerInfo *root, const JoinSpec *join)
{
    ListCell *cell;

    foreach (cell, join->clauses)
        if (expr_may_fail(root, lsecond(lfirst_node(OpExpr, cell)->args)))
            return true;
    return false;
}

/*
 * Takes the dimensions that drop the most rows first, as far as the clauses allow. What may fail
 * must not meet a row that another join removes. So such a probe comes last, and such a key is
 * computed for a dimension's rows only if there is no other dimension.
 */
static bool order_joins(PlannerInfo *root, List *waiting, StarJoinPlan *star)
{
    Relids joined = star->facts->relids;
    bool several = list_length(waiting) > 1;
    int next = 0;

    list_sort(waiting, compare_shares);
    while (next < list_length(waiting)) {
        RelOptInfo *dimension = list_nth(waiting, next++);
        Relids all;
        JoinSpec *join = plan_join(root, lcons(star->facts, list_copy(star->dimensions)), joined,
                                   dimension, &all);

        if (!join || (list_length(waiting) > 1 && probing_may_fail(root, join)) ||
            (several && loading_may_fail(root, join)))
            continue;
        joined = all;
        star->dimensions = lappend(star->dimensions, dimension);
        star->joins = lappend(star->joins, join);
        waiting = list_delete_ptr(waiting, dimension);
        next = 0;
    }
    return waiting == NIL;
}

bool star_join_plan(PlannerInfo *root, RelOptInfo *input, StarJoinPlan *star)
{
    List *members = NIL;

    *star = (StarJoinPlan){0};
    if (IS_DUMMY_REL(input))
        return false;
    if (IS_SIMPLE_REL(input)) {
        star->facts = input;
        return bms_is_empty(input->lateral_relids) && input_paths_are_ours(root, input);
    }
    if (input->reloptkind != RELOPT_JOINREL || !joins_are_simple(root))
        return false;
    for (int relid = -1; (relid = bms_next_member(input->relids, relid)) >= 0;) {
        RelOptInfo *rel = root->simple_rel_array[relid];

        /* From version 16, outer joins have numbers too. */
        if (!rel)
            continue;
        if (!bms_is_empty(rel->lateral_relids) || IS_DUMMY_REL(rel))
            return false;
        members = lappend(members, rel);
        if (!special_join_of(root, rel) && input_paths_are_ours(root, rel) &&
            (!star->facts || stored_rows(root, rel) > stored_rows(root, star->facts)))
            star->facts = rel;
    }
    if (!star->facts)
        return false;
    members = list_delete_ptr(members, star->facts);
    return !jointree_is_volatile(root) && dimensions_fit(root, members) &&
           order_joins(root, members, star);
}
