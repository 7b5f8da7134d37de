/*
 * Feeds the distinct values of a sink's arguments to its main aggregation, once every process has
 * ended its input. Those of a percentile or a mode must be sorted together, so only one process,
 * the gatherer, reads them. In a serial query the one process is the gatherer.
 */
#ifndef APPEND_DELTA_AGG_DISTINCT_AGG_H
#define APPEND_DELTA_AGG_DISTINCT_AGG_H

#include "query/agg/agg_sink.h"

/* In parallel: as partitioned_agg_connect(), for the aggregations that this process will read. */
extern void distinct_agg_connect(AggSink *sink, bool is_gatherer);

/* Adds the partitions that this process can claim. */
extern void distinct_agg_add(AggSink *sink, bool is_gatherer);

#endif
