/* Estimates the rows, distinct values and costs of a logical plan, on the scale of core's costs. */
#ifndef APPEND_DELTA_LOGICAL_ESTIMATE_H
#define APPEND_DELTA_LOGICAL_ESTIMATE_H

#include "query/logical/logical.h"

/* Sets a node's figures from those of its inputs. A join's rows must have been set. */
extern void estimate_node(const Translation *translation, Logical *node);

/* The rows of an aggregation, before any limit. */
extern double estimate_groups(const Translation *translation, const Logical *agg);

/* Adds up the costs of a tree again, after it has changed. */
extern void estimate_costs(Logical *node);

/* An equality between two sides, as seen from one of them. */
typedef struct KeySide {
    double distinct;
    double domain;
    double domain_rows;
} KeySide;

extern KeySide estimate_column_side(const Translation *translation, int id, double rows);
extern KeySide estimate_key_side(const Translation *translation, const Expr *expr, double rows);

/* Gathers the keys of a join. It starts as zeros. */
typedef struct KeyEstimate {
    int count;
    double left_distinct; /* combinations; likewise the next */
    double right_distinct;
    double domain;      /* the product of the keys' */
    double most_domain; /* and the largest */
    double domain_rows; /* that no combination of them is likely to exceed */
} KeyEstimate;

extern void estimate_add_key(KeyEstimate *estimate, KeySide left, KeySide right);

extern double estimate_selectivity(const Translation *translation, List *quals);

/* `selectivity` is that of the quals that are not keys. */
extern double estimate_join_rows(JoinKind kind, double left, double right, const KeyEstimate *keys,
                                 double selectivity);

/* `pairs` are those whose keys match. */
extern Cost estimate_join_cost(double probe, double build, double pairs);

/* How many processes' worth of work gets done with so many workers, as core counts it. */
extern double estimate_processes(int workers);

#endif
