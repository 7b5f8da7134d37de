/* Runs the pruning at plan time, to learn how much of a table a scan will really read. */
#ifndef APPEND_DELTA_PRUNE_PRUNE_ESTIMATE_H
#define APPEND_DELTA_PRUNE_PRUNE_ESTIMATE_H

#include "nodes/pathnodes.h"

typedef struct PruneEstimate {
    double entries;       /* in the table */
    double stored_rows;   /* likewise */
    double entries_read;  /* that pruning leaves */
    double rows_read;     /* likewise */
    double proven_rows;   /* of those, in segments that pass the quals whole */
    double whole_rows;    /* of those, that zone maps can stand for */
    double unsorted_rows; /* of those read, in entries that are not in the order of the key */
} PruneEstimate;

/* The quals are bare and vectorised. A second call for the same ones costs nothing. */
extern const PruneEstimate *prune_estimate_table(PlannerInfo *root, RelOptInfo *rel, List *quals);

#endif
