/*
 * The finished groups of arg->distinct, each a value and how often it came under some keys, put in
 * order: those of equal keys together, by rising value. Only a list's values can be NULL.
 */
#ifndef APPEND_DELTA_AGG_VALUE_COUNTS_H
#define APPEND_DELTA_AGG_VALUE_COUNTS_H

#include "query/agg/agg_sink.h"

typedef struct ValueCounts ValueCounts;

/* Reads all the groups, resetting the current memory context as it goes. */
extern ValueCounts *value_counts_sort(const AggSink *sink, const AggArgument *arg);
extern void value_counts_end(ValueCounts *counts);

/*
 * Moves to the next keys, and returns how many rows have them; 0 after the last. The vectors, of
 * one row each, last until the next call.
 */
extern int64 value_counts_next_keys(ValueCounts *counts, const Vector **keys);

/* How many of those rows have the next value, which lasts until the next call; 0 after the last. */
extern int64 value_counts_next_value(ValueCounts *counts, NullableDatum *value);

#endif
