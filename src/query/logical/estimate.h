/* Estimates the rows, distinct values and costs of a logical plan, on the scale of core's costs. */
#ifndef APPEND_DELTA_LOGICAL_ESTIMATE_H
#define APPEND_DELTA_LOGICAL_ESTIMATE_H

#include "query/logical/logical.h"

/* One key, accumulator or operator for one row of a vector, in units of cpu_operator_cost. */
#define KERNEL_COST 0.08

/* Sets a node's figures from those of its inputs. A join's rows must have been set. */
extern void estimate_node(const Translation *translation, Logical *node);

/* The rows of an aggregation, before any limit. */
extern double estimate_groups(const Translation *translation, const Logical *agg);

/* Adds up the costs of a tree again, after it has changed. */
extern void estimate_costs(Logical *node);

/* How many of some columns are strings or the like, with too many values to share them. */
extern int estimate_long_columns(const Translation *translation, const Bitmapset *columns);

typedef struct JoinInput {
    double rows;
    int long_columns;
} JoinInput;

/* The cost of a join that builds its cheaper side. `pairs` are those whose keys match. */
extern Cost estimate_join_cost(const JoinSpec *spec, JoinInput left, JoinInput right, double pairs,
                               bool *builds_left);

/* The workers worth starting for work that costs one process so much, before any limit. */
extern double estimate_workers(Cost cost);

/* How many processes' worth of work gets done with so many workers, as core counts it. */
extern double estimate_processes(int workers);

#endif
