/* string_agg() and array_agg() of distinct values, from an argument's value counts. */
#ifndef APPEND_DELTA_AGG_DISTINCT_LIST_AGG_H
#define APPEND_DELTA_AGG_DISTINCT_LIST_AGG_H

#include "query/agg/agg_sink.h"

/* Reads all of arg->distinct, and gives each group of the main aggregation its results. */
extern void distinct_list_agg_add(AggSink *sink, const AggArgument *arg);

#endif
