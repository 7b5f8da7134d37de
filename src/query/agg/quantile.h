/*
 * Modes, and percentiles of values that fit no word. A hash aggregation counts how often each value
 * comes in each group, so only the distinct values are sorted.
 */
#ifndef APPEND_DELTA_AGG_QUANTILE_H
#define APPEND_DELTA_AGG_QUANTILE_H

#include "query/agg/agg_sink.h"

/*
 * Gives the main aggregation each group's results. No other process may read arg->distinct.
 * It resets the current memory context as it goes.
 */
extern void quantile_add(AggSink *sink, const AggArgument *arg);

#endif
