/*
 * A feed runs a child plan and pushes its rows on as vectors. Each AppendDeltaScan in the plan,
 * below any Append or gating Result, hands over the vectors of its source and forms no tuple.
 * Rows from any other node are collected into vectors.
 */
#ifndef APPEND_DELTA_EXEC_PLAN_SOURCE_H
#define APPEND_DELTA_EXEC_PLAN_SOURCE_H

#include "query/scan/vector_scan.h"

typedef struct PlanSource PlanSource;

/* attnums[c] is the table's number for the feed's column c. */
typedef struct VectorSink {
    /* Optional: before a source's first entry. */
    void (*open)(void *arg, VectorScan *source, const AttrNumber *attnums);

    /* Optional: may account for the current entry without its vectors; returns its rows if so. */
    uint32 (*entry)(void *arg, VectorScan *source, const AttrNumber *attnums);

    /* At least one row, whose columns come from plan_source_column(). */
    void (*vector)(void *arg, Selection rows);
    void *arg;
} VectorSink;

/* In the current memory context. The child must not be run in any other way afterwards. */
extern PlanSource *plan_source_create(PlanState *child);
extern void plan_source_run(PlanSource *feed, const VectorSink *sink);

extern int plan_source_width(const PlanSource *feed);

/* Columns count from 0; otherwise as in VectorInput. */
extern const Vector *plan_source_column(PlanSource *feed, int column, const Selection *needed);

/* The first of the sources that it reads, or NULL. */
extern VectorScan *plan_source_first_source(const PlanSource *feed);

#endif
