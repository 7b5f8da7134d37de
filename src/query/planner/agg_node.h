/* The executor's side of Custom Scan (AppendDeltaAgg). */
#ifndef APPEND_DELTA_PLANNER_AGG_NODE_H
#define APPEND_DELTA_PLANNER_AGG_NODE_H

#include "nodes/extensible.h"

#include "query/agg/topn_groups.h"
#include "query/agg/having_prefilter.h"
#include "query/agg/agg_sink.h"
#include "query/join/join_probe.h"
#include "query/exec/parallel_state.h"

#define AGG_NODE_NAME "AppendDeltaAgg"

typedef enum AggPhase {
    AGG_UNSTARTED,
    AGG_RETURNING,
    AGG_FINISHED
} AggPhase;

typedef struct AggNode {
    CustomScanState scan;
    AggSpec *spec;
    JoinProbe *probe;
    AggSink *agg_sink;
    HavingPrefilter *having; /* or NULL */
    TopNGroups *topn;        /* or NULL */
    ParallelState *parallel; /* NULL in a process that works alone */
    bool *having_needs;      /* for each column of the scan tuple */
    AggPhase phase;
    uint32 next_group;
    AggCounters counters;
} AggNode;

extern const CustomScanMethods agg_node_methods;

extern void agg_explain(CustomScanState *state, List *ancestors, ExplainState *es);

#endif
