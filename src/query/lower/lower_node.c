/*
 * A request goes down through filters and projections, which only add to it, until it meets a node
 * that makes rows. That node's plan then has the quals and the target list.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/tlist.h"

#include "compat.h"
#include "query/agg/agg_node.h"
#include "query/exec/materialize.h"
#include "query/exec/operator_output.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/estimate.h"
#include "query/logical/plan_tree.h"
#include "query/lower/lower_node.h"
#include "query/scan/scan_spec.h"

/* An AppendDeltaProject over a node that is asked for plain columns. */
static CustomScan *project_over(Lowering *lowering, Logical *node, List *ids, Request request,
                                const ProjectSpec *spec)
{
    List *vars = column_vars(lowering->translation, ids);
    CustomScan *scan = make_operator(&project_methods, place_vars(vars, OUTER_VAR, 0), ids,
                                     &request, spec->runs_once);
    Demand demand = request.demand;

    demand.takes_vectors = true;
    outerPlan(scan) =
        lower_node(lowering, node, input_request(&request, node, vars, demand, request.may_wait));
    scan->custom_private = project_private(spec);
    return scan;
}

static Plan *lower_fence(Lowering *lowering, Logical *node, Request request)
{
    CustomScan *scan =
        project_over(lowering, logical_input(node), columns_list(requested_columns(&request)),
                     request, &node->fence);

    scan->custom_exprs = node->exprs;
    scan->scan.plan.initPlan = node->init_plans;
    return finish_plan(lowering, &scan->scan.plan, node, &request);
}

/* For a node that cannot take the request: it gives `ids`, and a projection does the rest. */
static Plan *lower_apart(Lowering *lowering, Logical *node, List *ids, Request request)
{
    return finish_plan(lowering,
                       &project_over(lowering, node, ids, request, &(ProjectSpec){0})->scan.plan,
                       node, &request);
}

static bool is_identity(const Request *request, List *ids)
{
    ListCell *target;
    ListCell *id;

    if (request->quals != NIL || list_length(request->targets) != list_length(ids))
        return false;
    forboth (target, request->targets, id, ids) {
        if (!IsA(lfirst(target), Var) || column_of(lfirst(target)) != lfirst_int(id))
            return false;
    }
    return true;
}

/* Inlines the expressions, unless one would be computed twice, or a volatile one less often. */
static Plan *lower_project(Lowering *lowering, Logical *node, Request request)
{
    List *uses = column_uses(list_make2(request.targets, request.quals));
    List *ids = columns_list(requested_columns(&request));
    bool is_apart = false;
    ListCell *column;
    ListCell *expr;
    ListCell *use;

    forboth (column, node->columns, expr, node->exprs) {
        int count = 0;

        foreach (use, uses)
            count += lfirst_int(use) == lfirst_int(column);
        is_apart |= count > 1 && !IsA(lfirst(expr), Const) && column_of(lfirst(expr)) == 0;
        if (!contain_volatile_functions(lfirst(expr)) && !contain_subplans(lfirst(expr)))
            continue;
        is_apart |= count == 0 || request.quals != NIL;
        foreach (use, request.targets)
            is_apart |= !IsA(lfirst(use), Var);
        ids = list_append_unique_int(ids, lfirst_int(column));
    }
    if (is_apart && !is_identity(&request, ids))
        return lower_apart(lowering, node, ids, request);
    request.targets = substitute(request.targets, (Substitution){node->columns, node->exprs});
    request.quals = substitute(request.quals, (Substitution){node->columns, node->exprs});
    return lower_node(lowering, logical_input(node), request);
}

/* Core's nodes cannot show it, so the nearest of ours below does. */
static void note_row_reason(Plan *plan, RowReason reason)
{
    while (plan && !plan_is_operator(plan) && !plan_is_our_scan(plan))
        plan = IsA(plan, Append) ? linitial(((Append *)plan)->appendplans) : outerPlan(plan);
    if (plan)
        row_reason_set((CustomScan *)plan, reason);
}

static void lower_inputs(Lowering *lowering, const Logical *node, List *input_columns,
                         const Request *request)
{
    ListCell *place;
    ListCell *layout;

    forboth (place, plan_child_places(node->plan), layout, input_columns) {
        int i = foreach_current_index(place);
        Logical *input = list_nth(node->inputs, i);
        Plan **child = lfirst(place);
        bool may_wait = node->kind == LOGICAL_APPEND ? request->may_wait : IsA(node->plan, Sort);
        Plan *lowered = lower_node(
            lowering, input,
            input_request(request, input, column_vars(lowering->translation, lfirst(layout)),
                          logical_input_demand(node, i, request->demand), may_wait));

        if (node->kind == LOGICAL_CORE)
            apply_tlist_labeling(lowered->targetlist, (*child)->targetlist);
        note_row_reason(lowered, node->reason);
        *child = lowered;
    }
}

static bool are_columns(List *targets)
{
    ListCell *cell;

    foreach (cell, targets) {
        if (!IsA(lfirst(cell), Var))
            return false;
    }
    return true;
}

/* Whether a scan's stream can give these. The scan knows the zone maps of a path's cast. */
static bool are_scan_columns(const Logical *node, List *targets)
{
    Substitution own = {node->columns, get_tlist_exprs(node->plan->targetlist, true)};
    ListCell *cell;

    foreach (cell, targets) {
        if (!IsA(lfirst(cell), Var) &&
            !(plan_is_our_scan(node->plan) && scan_target_is_path(substitute(lfirst(cell), own))))
            return false;
    }
    return true;
}

/*
 * Whether core's node should take the quals and the target list. A window's is referred to by
 * place, and an aggregation's has numbered calls, of which none may be missing. An incremental sort
 * cannot project, whatever core's function says.
 */
static bool takes_request(const Logical *node, const Request *request)
{
    Node *own = (Node *)node->plan->targetlist;

    if (contain_volatile_functions(own) || contain_subplans(own) ||
        !is_projection_capable_plan(node->plan) || IsA(node->plan, WindowAgg) ||
        IsA(node->plan, Agg) || IsA(node->plan, IncrementalSort) ||
        (request->quals != NIL && !node->relation))
        return false;
    return !request->demand.takes_vectors || !plan_scans_vectors(node->plan) ||
           (request->quals == NIL && are_scan_columns(node, request->targets)) ||
           !vector_expr_supported((Expr *)list_make2(request->targets, request->quals));
}

static void divide_scan(Plan *plan)
{
    plan->parallel_aware = true;
    if (!IsA(plan, CustomScan))
        return;

    ScanSpec spec = scan_spec_unpack((CustomScan *)plan);

    spec.divides_work = true;
    scan_spec_pack(&spec, (CustomScan *)plan);
    ((CustomScan *)plan)->flags &= ~CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
}

static Plan *lower_core(Lowering *lowering, Logical *node, Request request)
{
    Plan *plan = node->plan;

    if (!is_identity(&request, node->columns)) {
        if (!takes_request(node, &request)) {
            Node *own = (Node *)plan->targetlist;
            bool can_narrow =
                node->relation && !contain_volatile_functions(own) && !contain_subplans(own);

            return lower_apart(
                lowering, node,
                can_narrow ? columns_list(requested_columns(&request)) : node->columns, request);
        }

        Substitution own = {node->columns, get_tlist_exprs(plan->targetlist, true)};

        plan->targetlist = make_targets(substitute(request.targets, own));
        plan->qual = list_concat_copy(plan->qual, substitute(request.quals, own));
    }
    lower_inputs(lowering, node, node->input_columns, &request);
    if (node->is_parallel && node->inputs == NIL)
        divide_scan(plan);
    plan->initPlan = node->init_plans;
    return finish_plan(lowering, plan, node, &request);
}

static Plan *lower_append(Lowering *lowering, Logical *node, Request request)
{
    List *input_columns = NIL;
    ListCell *layout;
    ListCell *target;

    if (request.quals != NIL || !are_columns(request.targets))
        return lower_apart(lowering, node, columns_list(requested_columns(&request)), request);
    foreach (layout, node->input_columns) {
        Substitution own = {node->columns, column_vars(lowering->translation, lfirst(layout))};
        List *ids = NIL;

        foreach (target, (List *)substitute(request.targets, own))
            ids = lappend_int(ids, column_of(lfirst(target)));
        input_columns = lappend(input_columns, ids);
    }
    lower_inputs(lowering, node, input_columns, &request);
    if (node->is_parallel)
        ((Append *)node->plan)->first_partial_plan = 0;
    node->plan->targetlist = make_targets(place_vars(request.targets, OUTER_VAR, 0));
    return finish_plan(lowering, node->plan, node, &request);
}

/*
 * Groups count towards a limit once they have passed the operator's quals that run on vectors.
 * HAVING may run row by row instead, or above a Gather.
 */
static bool tests_all_of_having(const Logical *agg, const CustomScan *scan)
{
    List *quals = scan->scan.plan.qual;

    return list_length(quals) == list_length(agg->plan->qual) &&
           operator_runs_on_vectors(scan, (Expr *)quals);
}

static Plan *lower_agg(Lowering *lowering, Logical *node, Request request)
{
    Logical *input = logical_input(node);
    List *ids = columns_list(columns_read(logical_expressions(node)));
    List *vars = column_vars(lowering->translation, ids);
    AggSpec *spec =
        substitute_in_agg(node->agg, (Substitution){ids, place_vars(vars, OUTER_VAR, 0)});
    CustomScan *scan = make_operator(&agg_methods, list_concat_copy(spec->keys, spec->aggregates),
                                     node->columns, &request, node->is_parallel);

    if (spec->order_columns != NIL && !tests_all_of_having(node, scan))
        spec->order_columns = spec->order_flags = NIL;
    outerPlan(scan) =
        lower_node(lowering, input, input_request(&request, input, vars, VECTOR_DEMAND, true));
    scan->custom_exprs = spec->criteria;
    scan->custom_private = agg_spec_to_list(spec);
    return finish_plan(lowering, &scan->scan.plan, node, &request);
}

/* EXPLAIN takes the names of a reader's columns from the range table. */
static Index name_reader(const Translation *translation, const Logical *reader)
{
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    List *names = NIL;
    ListCell *cell;

    foreach (cell, reader->source->columns) {
        const char *name = column_get(translation, lfirst_int(cell))->name;

        names = lappend(names,
                        makeString(name ? pstrdup(name)
                                        : psprintf("column%d", foreach_current_index(cell) + 1)));
    }
    entry->rtekind = RTE_CTE;
    entry->ctename = psprintf("shared%d", reader->source->id);
    entry->eref = makeAlias(entry->ctename, names);
    translation->statement->rtable = lappend(translation->statement->rtable, entry);
    return list_length(translation->statement->rtable);
}

static Plan *lower_reader(Lowering *lowering, Logical *node, Request request)
{
    Bitmapset *needed = requested_columns(&request);
    int alias = (int)(node->alias != 0 ? node->alias : name_reader(lowering->translation, node));
    List **stored = &lowering->stored[node->source->id];
    List *ids = NIL;
    List *places = NIL;
    List *own = NIL;
    ListCell *cell;

    foreach (cell, node->columns) {
        int column = foreach_current_index(cell);

        if (!bms_is_member(lfirst_int(cell), needed) || list_member_int(ids, lfirst_int(cell)))
            continue;
        *stored = list_append_unique_int(*stored, column);
        for (int place = 0; place < list_length(*stored); place++) {
            if (list_nth_int(*stored, place) == column)
                places = lappend_int(places, place);
        }
        ids = lappend_int(ids, lfirst_int(cell));

        const LogicalColumn *type = column_get(lowering->translation, lfirst_int(cell));

        own = lappend(own, makeVar(alias, (AttrNumber)(column + 1), type->type, type->typmod,
                                   type->collation, 0));
    }

    CustomScan *scan = make_operator(&cte_scan_methods, own, ids, &request, node->is_parallel);

    scan->custom_relids = bms_make_singleton(alias);
    scan->custom_private =
        cte_scan_private(node->source->id, node->source->link->plan_name, places);
    return finish_plan(lowering, &scan->scan.plan, node, &request);
}

void lower_attach(Lowering *lowering, Plan *plan, const Subplan *subplan)
{
    plan->initPlan = lappend(list_copy(plan->initPlan), subplan->link);
    lowering->linked = bms_add_member(lowering->linked, subplan->id);
}

static Plan *lower_gather(Lowering *lowering, Logical *node, Request request)
{
    const Translation *translation = lowering->translation;
    Logical *input = logical_input(node);
    List *ids = columns_list(requested_columns(&request));
    List *vars = column_vars(translation, ids);
    Request own = {vars,
                   NIL,
                   logical_input_demand(node, 0, request.demand),
                   false,
                   estimate_processes(node->workers),
                   input};
    Bitmapset *used = subplans_closure(translation, tree_subplans(translation, input),
                                       subplans_in_leader(translation));
    Plan *child = lower_node(lowering, input, own);
    Bitmapset *sent = NULL;
    ListCell *cell;

    for (int id = -1; (id = bms_next_member(used, id)) >= 0;) {
        const Subplan *subplan = translation_subplan(translation, id);

        if (subplan->link && subplan->runs_in_workers)
            lower_attach(lowering, child, subplan);
        foreach (cell, subplan->link && !subplan->runs_in_workers ? subplan->link->setParam : NIL)
            sent = bms_add_member(sent, lfirst_int(cell));
    }

    Gather *gather = makeNode(Gather);
    Plan *plan = &gather->plan;
    Substitution places = {ids, place_vars(vars, OUTER_VAR, 0)};

    gather->num_workers = node->workers;
    gather->rescan_param = -1;
    gather->initParam = sent;
    outerPlan(plan) = child;
    plan->targetlist = make_targets(substitute(request.targets, places));
    return finish_plan(lowering, plan, node, &request);
}

Plan *lower_node(Lowering *lowering, Logical *node, Request request)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    switch (node->kind) {
    case LOGICAL_CORE:
        return lower_core(lowering, node, request);
    case LOGICAL_APPEND:
        return lower_append(lowering, node, request);
    case LOGICAL_AGG:
        return lower_agg(lowering, node, request);
    case LOGICAL_CTE:
        return lower_reader(lowering, node, request);
    case LOGICAL_FILTER:
        request.quals = list_concat_copy(node->exprs, request.quals);
        return lower_node(lowering, logical_input(node), request);
    case LOGICAL_PROJECT:
        return lower_project(lowering, node, request);
    case LOGICAL_FENCE:
        return lower_fence(lowering, node, request);
    case LOGICAL_GATHER:
        return request.quals == NIL
                   ? lower_gather(lowering, node, request)
                   : lower_apart(lowering, node, columns_list(requested_columns(&request)),
                                 request);
    case LOGICAL_SORT:
        return lower_sort(lowering, node, request);
    case LOGICAL_WINDOW:
        return lower_window(lowering, node, request);
    default:
        return lower_join(lowering, node, request);
    }
}

Plan *lower_tree(Lowering *lowering, Logical *node, List *columns, List *labels, Demand demand)
{
    Request request = {
        column_vars(lowering->translation, columns), NIL, demand, false, lowering->processes, node};

    estimate_costs(node);

    Plan *plan = lower_node(lowering, node, request);

    if (labels != NIL)
        apply_tlist_labeling(plan->targetlist, labels);
    return plan;
}

Plan *lower_materialized(Lowering *lowering, const Subplan *subplan)
{
    List *ids = NIL;
    ListCell *cell;

    foreach (cell, lowering->stored[subplan->id])
        ids = lappend_int(ids, list_nth_int(subplan->columns, lfirst_int(cell)));

    List *vars = column_vars(lowering->translation, ids);
    Request request = {vars, NIL, VECTOR_DEMAND, true, lowering->processes, subplan->node};
    CustomScan *scan = make_operator(&materialize_methods, place_vars(vars, OUTER_VAR, 0), ids,
                                     &request, subplan->runs_in_workers);

    estimate_costs(subplan->node);
    outerPlan(scan) = lower_node(lowering, subplan->node, request);
    return finish_plan(lowering, &scan->scan.plan, subplan->node, &request);
}
