/* Keeps the reason in bits of the plan's flags that core does not use. */
#include "postgres.h"

#include "compat.h"
#include "query/exec/row_reason.h"

#define REASON_SHIFT 20
#define REASON_MASK 0xff

static const char *const texts[] = {
    [ROW_REASON_SWITCHED_OFF] = "a setting switches the vector operator off",
    [ROW_REASON_CHEAPER] = "the plan is estimated to be cheaper this way",
    [ROW_REASON_STATEMENT] = "the statement locks rows or assigns a subquery to several columns",
    [ROW_REASON_UNCHECKED_SCALE] = "a function's numerics may not have their declared scale",
    [ROW_REASON_NO_OPERATOR] = "the node above has no vector operator",
    [ROW_REASON_AGGREGATE] = "an aggregate or a key of the node above has no vector form",
    [ROW_REASON_ORDER] = "the join above must keep the order of its rows",
    [ROW_REASON_PARAMETERS] = "the join above runs its inner side for each outer row",
    [ROW_REASON_EXPRESSION] = "an expression is volatile, or has a subquery that is not a join",
    [ROW_REASON_EARLY_STOP] = "an expression might fail in a row that is never fetched",
    [ROW_REASON_REWIND] = "the rows of the node above may be read again or backward",
    [ROW_REASON_WINDOW] = "a function or the frame of the window above has no vector form",
};

static RowReason reason_of(const CustomScan *plan)
{
    return plan->flags >> REASON_SHIFT & REASON_MASK;
}

void row_reason_set(CustomScan *plan, RowReason reason)
{
    if (reason_of(plan) == ROW_REASON_NONE)
        plan->flags |= (uint32)reason << REASON_SHIFT;
}

void row_reason_explain(const CustomScan *plan, ExplainState *es)
{
    if (es->verbose && reason_of(plan) != ROW_REASON_NONE)
        ExplainPropertyText("Row Executor", texts[reason_of(plan)], es);
}
