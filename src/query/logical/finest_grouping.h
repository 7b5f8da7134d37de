/* Computes grouping sets from the groups of all their keys, where those are few. */
#ifndef APPEND_DELTA_LOGICAL_FINEST_GROUPING_H
#define APPEND_DELTA_LOGICAL_FINEST_GROUPING_H

#include "query/logical/logical.h"

/* Of an aggregation whose input has been estimated. Returns what stands for it, estimated. */
extern Logical *finest_grouping_plan(Translation *translation, Logical *agg);

#endif
