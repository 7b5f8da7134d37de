/*
 * The batch source under both custom nodes. It prunes buckets, segments and vectors by their zone
 * maps, filters what is left, and hands out vectors whose columns are decoded on demand:
 *
 *     while (source_next_entry(source))
 *         while ((rows = source_next_vector(source)) != NULL)
 *             ... source_column(source, attnum, rows_list(rows)) ...
 */
#ifndef APPEND_DELTA_SCAN_VECTOR_SCAN_H
#define APPEND_DELTA_SCAN_VECTOR_SCAN_H

#include "commands/explain.h"
#include "nodes/pathnodes.h"

#include "compat.h"
#include "storage/zonemap/zone_map.h"
#include "compute/expr/expr.h"
#include "compute/vector/selection.h"

/* Planning */

/* Puts quals, bare or in RestrictInfos, in the order that core would run them. */
extern List *source_order_quals(PlannerInfo *root, List *quals);

/*
 * Puts a table's RestrictInfos in that order, and splits them into bare expressions: those for a
 * source, and those that must run afterwards, row by row. Row security is respected.
 * Pseudoconstant ones are left out: they are for a gating Result.
 */
extern void source_split_quals(PlannerInfo *root, List *restrictions, List **vectorised,
                               List **residual);

typedef struct SourceEstimate {
    double rows_read;   /* that pruning does not skip */
    double segments;    /* likewise, tail slots included */
    double whole_share; /* of those rows, in segments that source_entry_whole() would accept */
    Cost startup;
    Cost run;    /* for one process to prune, filter and decode; no tuples are formed */
    int workers; /* worth starting for that alone, within the limits that are set */
} SourceEstimate;

/*
 * `restrictions` are RestrictInfos, and `columns` the plain attribute numbers of what is needed of
 * the rows that pass. The pruning is worked out once for each RelOptInfo.
 */
extern void source_estimate(PlannerInfo *root, RelOptInfo *rel, List *restrictions,
                            const Bitmapset *columns, SourceEstimate *estimate);

/* The workers worth starting for a job on this table that costs one process so much. */
extern int source_workers(const RelOptInfo *rel, Cost cost);

/* How many processes' worth of work gets done with so many workers, as core reckons it. */
extern double source_processes(int workers);

/* Execution. A source belongs to a scan node: see scan_node_source(). */

typedef struct Source Source;

/* Moves to the next segment or tail slot that is not pruned. At the end it frees its buffers. */
extern bool source_next_entry(Source *source);

/* The rows of the entry's next vector that has any which are visible and pass the quals. */
extern Rows *source_next_vector(Source *source);

/* A column of the current vector, as reader_column() gives it. */
extern const Vector *source_column(Source *source, AttrNumber column, const Selection *needed);

/* The same, for expressions. */
extern const VectorInput *source_input(Source *source);

/*
 * Straight after source_next_entry(): the entry's visible rows if it is a segment in which all pass
 * the quals, and none has gone to another process; otherwise 0. To answer from its zones, correct
 * them (see livezone.h) and call source_take_entry() in place of reading the vectors.
 */
extern uint32 source_entry_whole(Source *source);
extern bool source_entry_zone(Source *source, AttrNumber column, Zone *zone);
extern void source_take_entry(Source *source);

/* The collation that a column's zones are ordered by. */
extern Oid source_zone_collation(Source *source, AttrNumber column);

/*
 * Tells the source that from now on only rows for which `column equality key` holds
 * for one of these keys, or for some key in this range, are of use. It may still return others.
 * Keys are not NULL, are of the operator's right-hand type, and are copied. A range is heeded
 * for integers, dates and times. A rescan forgets both.
 */
extern void source_restrict_keys(Source *source, AttrNumber column, Oid equality, Oid collation,
                                 const Datum *keys, int count);
extern void source_restrict_range(Source *source, AttrNumber column, Oid equality, Oid collation,
                                  Datum low, Datum high);

/*
 * Shows the columns read, the quals that prune and are vectorised, and under ANALYZE the
 * counters, summed over workers, loops and the given sources. The first source names things.
 */
extern void source_explain(Source *const *sources, int count, List *ancestors, ExplainState *es);

#endif
