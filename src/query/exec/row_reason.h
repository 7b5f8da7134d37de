/* Why rows leave the vector executor. EXPLAIN VERBOSE shows it on the last node of ours below. */
#ifndef APPEND_DELTA_EXEC_ROW_REASON_H
#define APPEND_DELTA_EXEC_ROW_REASON_H

#include "commands/explain.h"

typedef enum RowReason {
    ROW_REASON_NONE,
    ROW_REASON_SWITCHED_OFF,
    ROW_REASON_CHEAPER,
    ROW_REASON_STATEMENT,
    ROW_REASON_UNCHECKED_SCALE,
    ROW_REASON_NO_OPERATOR,
    ROW_REASON_AGGREGATE,
    ROW_REASON_ORDER,
    ROW_REASON_PARAMETERS,
    ROW_REASON_EXPRESSION,
    ROW_REASON_EARLY_STOP,
    ROW_REASON_REWIND,
    ROW_REASON_WINDOW
} RowReason;

/* For one of our nodes. The first reason stays. */
extern void row_reason_set(CustomScan *plan, RowReason reason);
extern void row_reason_explain(const CustomScan *plan, ExplainState *es);

#endif
