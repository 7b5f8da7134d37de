/* The executor's side of Custom Scan (AppendDeltaAgg). */
#ifndef APPEND_DELTA_AGG_NODE_H
#define APPEND_DELTA_AGG_NODE_H

#include "nodes/extensible.h"

#include "agg/cutoff.h"
#include "agg/having.h"
#include "agg/pipeline.h"
#include "agg/star.h"
#include "agg/team.h"

#define AGG_NODE_NAME "AppendDeltaAgg"

typedef enum AggPhase {
    AGG_UNSTARTED,
    AGG_RETURNING,
    AGG_FINISHED
} AggPhase;

typedef struct AggNode {
    CustomScanState scan;
    AggSpec *spec;
    Star *star;
    Pipeline *pipeline;
    Having *having;     /* or NULL */
    Cutoff *cutoff;     /* or NULL */
    Team *team;         /* NULL in a process that works alone */
    bool *having_needs; /* for each column of the scan tuple */
    AggPhase phase;
    uint32 next_group;
    AggTally tally;
} AggNode;

extern const CustomScanMethods agg_node_methods;

extern void agg_explain(CustomScanState *state, List *ancestors, ExplainState *es);

#endif
