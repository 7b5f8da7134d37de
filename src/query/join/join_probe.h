/*
 * The node's input: the vectors of its first child, joined to any number of small tables. A join
 * copies no row. It narrows the selection, and notes each row's match for whoever asks for the
 * small table's columns.
 */
#ifndef APPEND_DELTA_JOIN_JOIN_PROBE_H
#define APPEND_DELTA_JOIN_JOIN_PROBE_H

#include "query/exec/plan_source.h"
#include "query/exec/agg_spec.h"

typedef struct Star Star;

/* In the current memory context. `children` are PlanStates, one more than there are joins. */
extern Star *star_create(PlanState *parent, List *children, List *joins);
extern void star_rescan(Star *star);

/* The columns of the rows that are being pushed. */
extern const VectorInput *star_input(const Star *star);

/* Loads the small tables, then pushes every joined row. The sink's `open` is not called. */
extern void star_run(Star *star, const FeedSink *sink);

extern const Feed *star_facts(const Star *star);

#endif
