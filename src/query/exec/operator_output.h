/* Applies an operator's quals and target list. */
#ifndef APPEND_DELTA_EXEC_OPERATOR_OUTPUT_H
#define APPEND_DELTA_EXEC_OPERATOR_OUTPUT_H

#include "query/exec/operator.h"

/* Whether a qual of an operator's, or a list of them, can be tested on a whole batch. */
extern bool operator_runs_on_vectors(const CustomScan *plan, Expr *qual);

extern void operator_output_begin(Operator *op);
extern void operator_output_rescan(Operator *op);

/* NULL if the quals or the target list cannot run on vectors. */
extern Stream *operator_output_stream(Operator *op);
extern TupleTableSlot *operator_output_tuple(Operator *op);

/* The rows of the current batch that pass the quals which run on vectors. */
extern Selection operator_filter(Operator *op, Selection rows);

#endif
