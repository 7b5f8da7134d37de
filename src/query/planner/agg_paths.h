/* Custom Scan (AppendDeltaAgg). */
#ifndef APPEND_DELTA_PLANNER_AGG_PATHS_H
#define APPEND_DELTA_PLANNER_AGG_PATHS_H

extern void agg_init(void);

#endif
