/*
 * A feed runs a child plan and pushes its rows on as vectors. Each AppendDeltaScan in the plan,
 * below any Append or gating Result, hands over the vectors of its source and forms no tuple.
 * Rows from any other node are collected into vectors.
 */
#ifndef APPEND_DELTA_EXEC_PLAN_SOURCE_H
#define APPEND_DELTA_EXEC_PLAN_SOURCE_H

#include "query/scan/vector_scan.h"

typedef struct Feed Feed;

/* attnums[c] is the table's number for the feed's column c. */
typedef struct FeedSink {
    /* Optional: before a source's first entry. */
    void (*open)(void *arg, Source *source, const AttrNumber *attnums);

    /* Optional: may account for the current entry without its vectors; returns its rows if so. */
    uint32 (*entry)(void *arg, Source *source, const AttrNumber *attnums);

    /* At least one row, whose columns come from feed_column(). */
    void (*vector)(void *arg, Selection rows);
    void *arg;
} FeedSink;

/* In the current memory context. The child must not be run in any other way afterwards. */
extern Feed *feed_create(PlanState *child);
extern void feed_run(Feed *feed, const FeedSink *sink);

extern int feed_width(const Feed *feed);

/* Columns count from 0; otherwise as in VectorInput. */
extern const Vector *feed_column(Feed *feed, int column, const Selection *needed);

/* The first of the sources that it reads, or NULL. */
extern Source *feed_first_source(const Feed *feed);

#endif
