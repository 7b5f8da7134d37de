/*
 * The node's input: the vectors of its first child, joined to any number of small tables. A join
 * copies no row. It narrows the selection, and notes each row's match for whoever asks for the
 * small table's columns.
 */
#ifndef APPEND_DELTA_JOIN_JOIN_PROBE_H
#define APPEND_DELTA_JOIN_JOIN_PROBE_H

#include "query/exec/plan_source.h"
#include "query/exec/agg_spec.h"

typedef struct JoinProbe JoinProbe;

/* In the current memory context. `children` are PlanStates, one more than there are joins. */
extern JoinProbe *join_probe_create(PlanState *parent, List *children, List *joins);
extern void join_probe_rescan(JoinProbe *probe);

/* The columns of the rows that are being pushed. */
extern const VectorInput *join_probe_input(const JoinProbe *probe);

/* Loads the small tables, then pushes every joined row. The sink's `open` is not called. */
extern void join_probe_run(JoinProbe *probe, const VectorSink *sink);

extern const PlanSource *join_probe_facts(const JoinProbe *probe);

#endif
