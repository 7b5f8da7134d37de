/* What reading our tables costs, in the planner's units. */
#ifndef APPEND_DELTA_PLANNER_SCAN_COST_H
#define APPEND_DELTA_PLANNER_SCAN_COST_H

#include "query/planner/scan_plan.h"

typedef struct ScanEstimate {
    double rows_read;   /* that pruning does not skip */
    double segments;    /* likewise, tail slots included */
    double whole_share; /* of those rows, in segments that vector_scan_entry_whole() would accept */
    Cost startup;
    Cost run;    /* for one process to prune, filter and decode; no tuples are formed */
    int workers; /* worth starting for that alone, within the limits that are set */
} ScanEstimate;

/*
 * `restrictions` are RestrictInfos, and `columns` the plain attribute numbers of what is needed of
 * the rows that pass. The pruning is worked out once for each RelOptInfo.
 */
extern void scan_cost_estimate(PlannerInfo *root, RelOptInfo *rel, List *restrictions,
                               const Bitmapset *columns, ScanEstimate *estimate);

/* The workers worth starting for a job on this table that costs one process so much. */
extern int scan_cost_workers(const RelOptInfo *rel, Cost cost);

/* How many processes' worth of work gets done with so many workers, as core estimates it. */
extern double scan_cost_parallel_divisor(int workers);

/* Each sets the costs of a path from scan_plan_make_path(), and its rows if it is parallel. */
extern void cost_unordered_scan(PlannerInfo *root, Path *path);
extern void cost_top_n_scan(PlannerInfo *root, Path *path, const ScanOrder *order);
extern void cost_merge_scan(PlannerInfo *root, Path *path, const ScanOrder *order);

/* Adds to an index or bitmap path what core does not know: a fetched row must be decoded. */
extern void cost_row_fetches(PlannerInfo *root, Path *path);

#endif
