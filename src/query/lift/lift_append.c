/* Lifts an Append, and moves above it the subqueries that each of its partitions would run. */
#include "postgres.h"

#include "optimizer/clauses.h"

#include "compat.h"
#include "query/lift/lift.h"
#include "query/logical/columns.h"
#include "query/logical/dependencies.h"

/* The filter that a child has below its projection, if it has one. */
static Logical *top_filter(Logical *node)
{
    node = node->kind == LOGICAL_PROJECT ? logical_input(node) : node;
    return node->kind == LOGICAL_FILTER ? node : NULL;
}

/* The columns of its input that a filter reads, in the order of their first use. */
static List *filtered_columns(const Logical *filter)
{
    Bitmapset *own = logical_output(filter);
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, column_uses(filter->exprs)) {
        if (bms_is_member(lfirst_int(cell), own))
            columns = list_append_unique_int(columns, lfirst_int(cell));
    }
    return columns;
}

/* The branches of a UNION ALL may test columns of different types, or scales, in the same way. */
static bool have_same_types(const Translation *translation, List *columns, List *vars)
{
    return equal(place_vars(column_vars(translation, columns), OUTER_VAR, 0),
                 place_vars(vars, OUTER_VAR, 0));
}

/* Whether a child's filter is the given quals, once its columns are called as the Append's are. */
static bool has_common_filter(const Translation *translation, Logical *child, List *quals,
                              List *vars)
{
    const Logical *filter = top_filter(child);
    List *columns = filter ? filtered_columns(filter) : NIL;

    return filter && have_same_types(translation, columns, vars) &&
           (child == filter || !exprs_have_effects(translation, child->exprs)) &&
           equal(substitute(filter->exprs, (Substitution){columns, vars}), quals);
}

static List *partitioned_tables(const PartitionPruneInfo *info)
{
    List *tables = NIL;
    ListCell *hierarchy;

    foreach (hierarchy, info ? info->prune_infos : NIL)
        tables = list_concat(tables, lfirst(hierarchy));
    return tables;
}

/* What an Append evaluates to choose its partitions. */
static List *pruning_operands(const PlannedStmt *statement, const Append *append)
{
    List *operands = NIL;
    ListCell *cell;
    ListCell *step;

    foreach (cell, partitioned_tables(compat_append_pruning(statement, append))) {
        const PartitionedRelPruneInfo *table = lfirst(cell);

        foreach (step, list_concat_copy(table->initial_pruning_steps, table->exec_pruning_steps)) {
            if (IsA(lfirst(step), PartitionPruneStepOp))
                operands = list_concat(operands, ((PartitionPruneStepOp *)lfirst(step))->exprs);
        }
    }
    return operands;
}

/* Each partition has a copy of its table's quals. A subquery in them should become one join. */
static Logical *hoist_filter(const Lifter *lifter, Logical *append)
{
    Translation *translation = lifter->translation;
    const Logical *first = top_filter(logical_input(append));
    ListCell *input;
    ListCell *layout;

    if (!first || (!contain_subplans((Node *)first->exprs) &&
                   bms_is_subset(columns_read(first->exprs), logical_output(first))))
        return append;

    List *columns = filtered_columns(first);
    List *added = columns_define(translation, column_vars(translation, columns));
    List *vars = column_vars(translation, added);
    List *quals = substitute(first->exprs, (Substitution){columns, vars});

    foreach (input, append->inputs) {
        if (!has_common_filter(translation, lfirst(input), quals, vars))
            return append;
    }
    forboth (input, append->inputs, layout, append->input_columns) {
        Logical *child = lfirst(input);
        Logical *filter = top_filter(child);

        lfirst(layout) = list_concat_copy(lfirst(layout), filtered_columns(filter));
        if (child == filter)
            lfirst(input) = logical_input(filter);
        else
            child->inputs = filter->inputs;
    }
    append->columns = list_concat_copy(append->columns, added);

    /* It still prunes by the quals, so it needs their parameters wherever it comes to run. */
    append->exprs = pruning_operands(translation->statement, (Append *)append->plan);
    return logical_filter(append, quals);
}

static void forget_pruning_by_params(PlannedStmt *statement, Append *append)
{
    const PartitionPruneInfo *info = compat_append_own_pruning(statement, append);
    ListCell *cell;

    foreach (cell, partitioned_tables(info)) {
        lfirst_node(PartitionedRelPruneInfo, cell)->exec_pruning_steps = NIL;
        lfirst_node(PartitionedRelPruneInfo, cell)->execparamids = NULL;
    }
}

Lifted lift_append(const Lifter *lifter, Plan *plan, const Lifted *children, int count)
{
    Logical *append = logical_make(LOGICAL_APPEND, NULL);
    List *columns = columns_define(lifter->translation, plan->targetlist);

    append->plan = plan;
    append->columns = columns;
    for (int i = 0; i < count; i++) {
        append->inputs = lappend(append->inputs, children[i].node);
        append->input_columns = lappend(append->input_columns, children[i].columns);
    }

    /* Parameters that become columns can no longer prune. */
    if (bms_overlap_list(plan->extParam, lifter->params))
        forget_pruning_by_params(lifter->translation->statement, (Append *)plan);
    return (Lifted){hoist_filter(lifter, append), columns};
}
