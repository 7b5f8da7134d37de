/* What reading our tables costs, in the planner's units. */
#ifndef APPEND_DELTA_PLANNER_SCAN_COST_H
#define APPEND_DELTA_PLANNER_SCAN_COST_H

#include "query/planner/scan_plan.h"

/* The share of an unordered path's rows in segments that vector_scan_entry_whole() would accept. */
extern double scan_cost_whole_share(PlannerInfo *root, Path *path);

/* The workers worth starting for a job on this table that costs one process so much. */
extern int scan_cost_workers(const RelOptInfo *rel, Cost cost);

/* Each sets the costs of a path from scan_plan_make_path(), and its rows if it is parallel. */
extern void cost_unordered_scan(PlannerInfo *root, Path *path);
extern void cost_top_n_scan(PlannerInfo *root, Path *path, const ScanOrder *order);
extern void cost_merge_scan(PlannerInfo *root, Path *path, const ScanOrder *order);

/* Adds to an index or bitmap path what core does not know: a fetched row must be decoded. */
extern void cost_row_fetches(PlannerInfo *root, Path *path);

#endif
