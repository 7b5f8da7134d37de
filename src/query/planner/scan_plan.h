/* Makes the paths and plans of an AppendDeltaScan, and decides which quals are vectorised. */
#ifndef APPEND_DELTA_PLANNER_SCAN_PLAN_H
#define APPEND_DELTA_PLANNER_SCAN_PLAN_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

#include "query/scan/scan_spec.h"

/* Puts quals, bare or in RestrictInfos, in the order that core would run them. */
extern List *scan_plan_order_quals(PlannerInfo *root, List *quals);

/*
 * Puts a table's RestrictInfos in that order, and splits them into bare expressions: those for a
 * VectorScan, and those that must run afterwards, row by row. Row security is respected.
 * Pseudoconstant ones are left out: they are for a gating Result.
 */
extern void scan_plan_split_quals(PlannerInfo *root, List *restrictions, List **vectorised,
                                  List **residual);

/* A path with no costs yet. `order` may be NULL. */
extern Path *scan_plan_make_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
                                 Relids required_outer, int workers, const ScanOrder *order);

/* Whether the query's one table is asked for no more rows than its constant LIMIT. */
extern bool scan_plan_limit_is_sure(const PlannerInfo *root);

#endif
