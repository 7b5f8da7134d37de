/* The first half of an AppendDeltaAgg: it takes in all the rows, together with other processes. */
#ifndef APPEND_DELTA_AGG_AGG_INPUT_H
#define APPEND_DELTA_AGG_AGG_INPUT_H

#include "query/agg/agg_sink.h"
#include "query/exec/operator.h"

/* In parallel, an exchange for each of the sink's aggregations follows, and one for its bags. */
typedef struct SharedAgg {
    Size first_limit; /* the leader's: all must cut the same partitions, whatever their own */
    bool leader_is_in;
    bool has_many_groups;
    int gatherer;  /* the process that combines the groups if they are few */
    bool shuffles; /* in the current step; or else the gatherer works alone */
} SharedAgg;

extern Size agg_input_exchanges_size(const AggSink *sink, int participants);
extern void agg_input_init_shared(Operator *op, const AggSink *sink);

/* Returns whether this process has a part in returning the groups. */
extern bool agg_input_read(Operator *op, AggSink *sink);

/* Records what the sink holds, and limits it to what the other operators leave. */
extern void agg_input_review_memory(Operator *op, AggSink *sink);

extern bool agg_input_has_many_groups(const AggSink *sink);

#endif
