/*
 * The batch source under both custom nodes. It prunes buckets, segments and vectors by their zone
 * maps, filters what is left, and hands out vectors whose columns are decoded on demand:
 *
 *     while (vector_scan_next_entry(source))
 *         while ((rows = vector_scan_next_vector(source)) != NULL)
 *             ... vector_scan_column(source, attnum, rows_list(rows)) ...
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
extern void vector_scan_split_quals(PlannerInfo *root, List *restrictions, List **vectorised,
                                    List **residual);

typedef struct VectorScanEstimate {
    double rows_read;   /* that pruning does not skip */
    double segments;    /* likewise, tail slots included */
    double whole_share; /* of those rows, in segments that vector_scan_entry_whole() would accept */
    Cost startup;
    Cost run;    /* for one process to prune, filter and decode; no tuples are formed */
    int workers; /* worth starting for that alone, within the limits that are set */
} VectorScanEstimate;

/*
 * `restrictions` are RestrictInfos, and `columns` the plain attribute numbers of what is needed of
 * the rows that pass. The pruning is worked out once for each RelOptInfo.
 */
extern void vector_scan_estimate(PlannerInfo *root, RelOptInfo *rel, List *restrictions,
                                 const Bitmapset *columns, VectorScanEstimate *estimate);

/* The workers worth starting for a job on this table that costs one process so much. */
extern int vector_scan_workers(const RelOptInfo *rel, Cost cost);

/* How many processes' worth of work gets done with so many workers, as core reckons it. */
extern double vector_scan_processes(int workers);

/* Execution. A source belongs to a scan node: see scan_node_source(). */

typedef struct VectorScan VectorScan;

/* Moves to the next segment or tail slot that is not pruned. At the end it frees its buffers. */
extern bool vector_scan_next_entry(VectorScan *source);

/* The rows of the entry's next vector that has any which are visible and pass the quals. */
extern Rows *vector_scan_next_vector(VectorScan *source);

/* A column of the current vector, as entry_reader_column() gives it. */
extern const Vector *vector_scan_column(VectorScan *source, AttrNumber column,
                                        const Selection *needed);

/* The same, for expressions. */
extern const VectorInput *vector_scan_input(VectorScan *source);

/*
 * Straight after vector_scan_next_entry(): the entry's visible rows if it is a segment in which all
 * pass the quals, and none has gone to another process; otherwise 0. To answer from its zones,
 * correct them (see livezone.h) and call vector_scan_take_entry() in place of reading the vectors.
 */
extern uint32 vector_scan_entry_whole(VectorScan *source);
extern bool vector_scan_entry_zone(VectorScan *source, AttrNumber column, Zone *zone);
extern void vector_scan_take_entry(VectorScan *source);

/* The collation that a column's zones are ordered by. */
extern Oid source_zone_collation(VectorScan *source, AttrNumber column);

/*
 * Tells the source that from now on only rows for which `column equality key` holds
 * for one of these keys, or for some key in this range, are of use. It may still return others.
 * Keys are not NULL, are of the operator's right-hand type, and are copied. A range is heeded
 * for integers, dates and times. A rescan forgets both.
 */
extern void vector_scan_restrict_keys(VectorScan *source, AttrNumber column, Oid equality,
                                      Oid collation, const Datum *keys, int count);
extern void vector_scan_restrict_range(VectorScan *source, AttrNumber column, Oid equality,
                                       Oid collation, Datum low, Datum high);

/*
 * Shows the columns read, the quals that prune and are vectorised, and under ANALYZE the
 * counters, summed over workers, loops and the given sources. The first source names things.
 */
extern void vector_scan_explain(VectorScan *const *sources, int count, List *ancestors,
                                ExplainState *es);

#endif
