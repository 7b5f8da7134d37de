/*
 * Matches batches of the probe side against a table, and makes the join's own batches of them. No
 * column is copied until it is asked for. Where the table has one row for each key, a probe row
 * stays in its place and only the selection narrows; otherwise matches are listed as pairs.
 *
 *     join_probe_start();
 *     while (join_probe_next(&rows))
 *         ... join_probe_column() ...
 */
#ifndef APPEND_DELTA_JOIN_JOIN_PROBE_H
#define APPEND_DELTA_JOIN_JOIN_PROBE_H

#include "query/exec/operator.h"
#include "query/join/join_table.h"

typedef struct JoinProbe JoinProbe;

/* What the mark of IN needs to know of the whole build side. */
typedef struct BuildFacts {
    bool has_rows;
    bool has_null_key;
} BuildFacts;

/* For a build side that is joined a slice at a time, of which the table holds one. */
typedef struct ProbeSlice {
    bool is_last;
    bool matched[VECTOR_ROWS]; /* by row: in earlier slices, and then in this one too */
} ProbeSlice;

/* In the current memory context. The arguments must outlive it. */
extern JoinProbe *join_probe_create(Operator *op, const JoinSpec *spec, JoinKeys *keys,
                                    int probe_width);
extern void join_probe_rescan(JoinProbe *probe);

extern void join_probe_use(JoinProbe *probe, JoinTable *table, BuildFacts facts);

/* Takes the side's current batch. `slice` is NULL if the table has all the rows that can match. */
extern void join_probe_start(JoinProbe *probe, Stream *side, Selection rows, ProbeSlice *slice);

/* False when that batch has given all that it has. The rows may be none. */
extern bool join_probe_next(JoinProbe *probe, Selection *rows);

/* After all probing, for a join that keeps build rows: a batch from a block that it claims. */
extern bool join_probe_next_unmatched(JoinProbe *probe, Selection *rows);

extern const Vector *join_probe_column(JoinProbe *probe, int column, const Selection *needed);

#endif
