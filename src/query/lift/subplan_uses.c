/* A subplan's readers are in the main tree or in later subplans, so those are looked at first. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "compat.h"
#include "query/lift/lift_scan.h"
#include "query/lift/subplan_uses.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/plan_tree.h"
#include "query/prune/expr_effects.h"

static bool collect_init_plans(Plan *plan, void *links)
{
    *(List **)links = list_concat(*(List **)links, plan->initPlan);
    return false;
}

static Bitmapset *add_params(Bitmapset *params, const SubPlan *link)
{
    ListCell *cell;

    foreach (cell, link->setParam)
        params = bms_add_member(params, lfirst_int(cell));
    return params;
}

static void find_constants(Translation *translation)
{
    List *links = NIL;
    ListCell *cell;

    statement_find(translation->statement, collect_init_plans, &links);
    for (bool found = translation->may_move_init_plans; found;) {
        found = false;
        foreach (cell, links) {
            SubPlan *link = lfirst(cell);
            Subplan *subplan = translation_subplan(translation, link->plan_id);

            if (subplan->link ||
                !bms_is_subset(subplan->original->extParam, translation->constant_params))
                continue;
            subplan->link = link;
            translation->constant_params = add_params(translation->constant_params, link);
            found = true;
        }
    }
    foreach (cell, links)
        translation->init_plan_params = add_params(translation->init_plan_params, lfirst(cell));
}

static bool note_subplans(Node *node, void *translation)
{
    if (node && IsA(node, SubPlan)) {
        const SubPlan *link = (SubPlan *)node;
        SubLinkType type = link->subLinkType;
        bool stops_at_match = !link->useHashTable && (type == EXISTS_SUBLINK ||
                                                      type == ANY_SUBLINK || type == ALL_SUBLINK);

        translation_subplan(translation, link->plan_id)->demand =
            (Demand){.is_drained = !stops_at_match,
                     .is_limited = stops_at_match,
                     .order_matters = type == ARRAY_SUBLINK || type == CTE_SUBLINK,
                     .may_rewind = link->setParam == NIL && !link->useHashTable};
    }
    return expression_tree_walker(node, note_subplans, translation);
}

static void note_uses(Translation *translation, Plan *plan, Demand demand)
{
    ListCell *cell;

    check_stack_depth();
    note_subplans((Node *)list_make2(plan_expressions(plan), plan->initPlan), translation);
    if (IsA(plan, CteScan)) {
        Subplan *cte = translation_subplan(translation, ((CteScan *)plan)->ctePlanId);

        cte->has_lazy_reader |= !demand.is_drained;
        cte->has_ordered_reader |= demand.order_matters;
        cte->has_whole_row_reader |= !scan_reads_plain_columns(plan);
    }
    foreach (cell, plan_children(plan))
        note_uses(translation, lfirst(cell),
                  plan_input_demand(plan, foreach_current_index(cell), demand));
}

/* Core computes a CTE's rows as they are asked for, and keeps their order. */
static void settle_cte(const Translation *translation, Subplan *cte)
{
    cte->is_materialized =
        cte->link && !cte->has_whole_row_reader &&
        exprs_suit_reader(get_tlist_exprs(cte->original->targetlist, true)) &&
        !(cte->has_ordered_reader && plan_is_ordered(translation->statement, cte->original)) &&
        !(cte->has_lazy_reader && plan_streams_effects(translation, cte->original)) &&
        !(statement_observes_calls(translation->statement) &&
          plan_is_volatile(translation, cte->original));
    if (cte->is_materialized)
        cte->demand = VECTOR_DEMAND;
    else
        cte->demand.is_drained = !cte->has_lazy_reader;
}

static bool is_cte_of(Plan *plan, void *id)
{
    return IsA(plan, CteScan) && ((CteScan *)plan)->ctePlanId == *(int *)id;
}

void subplan_uses_find(Translation *translation, Demand demand)
{
    PlannedStmt *statement = translation->statement;
    ListCell *cell;

    foreach (cell, statement->subplans) {
        Subplan *subplan = palloc(sizeof(Subplan));

        *subplan = (Subplan){.id = foreach_current_index(cell) + 1, .original = lfirst(cell)};
        translation->subplans = lappend(translation->subplans, subplan);
    }
    find_constants(translation);
    note_uses(translation, statement->planTree, demand);
    for (int id = list_length(translation->subplans); id > 0; id--) {
        Subplan *subplan = translation_subplan(translation, id);

        if (statement_find(statement, is_cte_of, &id))
            settle_cte(translation, subplan);
        if (subplan->original)
            note_uses(translation, subplan->original, subplan->demand);
    }
}
