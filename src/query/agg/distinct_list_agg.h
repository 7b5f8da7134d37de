/* string_agg() and array_agg() of distinct values, from the tallies of a term. */
#ifndef APPEND_DELTA_AGG_DISTINCT_LIST_AGG_H
#define APPEND_DELTA_AGG_DISTINCT_LIST_AGG_H

#include "query/agg/agg_sink.h"

/* Reads the term's whole stage, and gives each group of the main one its results. */
extern void distinct_list_agg_add(AggSink *pipeline, const AggArgument *term);

#endif
