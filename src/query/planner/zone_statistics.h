/* Stands in for the statistics of a column that ANALYZE has not seen yet. */
#ifndef APPEND_DELTA_PLANNER_ZONE_STATISTICS_H
#define APPEND_DELTA_PLANNER_ZONE_STATISTICS_H

#include "utils/selfuncs.h"

/* As get_relation_stats_hook. It answers only for plans of the vector executor. */
extern bool zone_statistics_find(PlannerInfo *root, RangeTblEntry *entry, AttrNumber attnum,
                                 VariableStatData *statistics);

#endif
