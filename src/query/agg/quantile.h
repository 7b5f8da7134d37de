/*
 * Percentiles and modes. Their stage tallies how often each value comes in each group, so only the
 * distinct values are sorted.
 */
#ifndef APPEND_DELTA_AGG_QUANTILE_H
#define APPEND_DELTA_AGG_QUANTILE_H

#include "query/agg/agg_sink.h"

/*
 * Gives the main stage each group's results. The caller must be alone in reading the term's stage.
 * It resets the current memory context as it goes.
 */
extern void quantile_add(AggSink *pipeline, const AggArgument *term);

#endif
