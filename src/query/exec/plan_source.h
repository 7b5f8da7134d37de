/*
 * A PlanSource runs a child plan and pushes its rows on as vectors. Each AppendDeltaScan in the
 * plan, below any Append or gating Result, hands over the vectors of its VectorScan and forms no
 * tuple. Rows from any other node are collected into vectors.
 */
#ifndef APPEND_DELTA_EXEC_PLAN_SOURCE_H
#define APPEND_DELTA_EXEC_PLAN_SOURCE_H

#include "query/scan/vector_scan.h"

typedef struct PlanSource PlanSource;

/* attnums[c] is the table's number for the source's column c. */
typedef struct VectorSink {
    /* Optional: before a scan's first entry. */
    void (*open)(void *arg, VectorScan *scan, const AttrNumber *attnums);

    /* Optional: may account for the current entry without its vectors; returns its rows if so. */
    uint32 (*entry)(void *arg, VectorScan *scan, const AttrNumber *attnums);

    /* At least one row, whose columns come from plan_source_column(). */
    void (*vector)(void *arg, Selection rows);
    void *arg;
} VectorSink;

/* In the current memory context. The child must not be run in any other way afterwards. */
extern PlanSource *plan_source_create(PlanState *child);
extern void plan_source_run(PlanSource *source, const VectorSink *sink);

extern int plan_source_width(const PlanSource *source);

/* Columns count from 0; otherwise as in VectorInput. */
extern const Vector *plan_source_column(PlanSource *source, int column, const Selection *needed);

/* The first of the scans that it reads, or NULL. */
extern VectorScan *plan_source_first_scan(const PlanSource *source);

#endif
