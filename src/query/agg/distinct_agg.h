/*
 * Takes the distinct values of a pipeline's terms on to its main stage, once every process has
 * ended its input. Those of a percentile or a mode must be sorted together, so the gatherer alone
 * reads them. A process without a team is its own gatherer.
 */
#ifndef APPEND_DELTA_AGG_DISTINCT_AGG_H
#define APPEND_DELTA_AGG_DISTINCT_AGG_H

#include "query/agg/agg_sink.h"

/* In a team: as partitioned_agg_connect(), for the stages that this process will read. */
extern void distinct_agg_connect(AggSink *pipeline, bool is_gatherer);

/* Adds the partitions that this process can claim. */
extern void distinct_agg_add(AggSink *pipeline, bool is_gatherer);

#endif
