/* What the planner tells an AppendDeltaSort. Its own columns are those of its outer child. */
#ifndef APPEND_DELTA_SORT_SORT_SPEC_H
#define APPEND_DELTA_SORT_SORT_SPEC_H

#include "nodes/plannodes.h"

/* The first four lists have an element for each key. */
typedef struct SortSpec {
    List *keys; /* columns */
    List *operators;
    List *collations;
    List *nulls_first;

    /*
     * The equalities of some leading keys, whose order does not matter. Rows that agree in those
     * then come together and from one process. Without any, all rows come from one.
     */
    List *partition_equalities;
    int partition_limit; /* if not 0, rows that rank below this in a partition may be left out */

    /* Only so many rows are wanted after the offset. Both are as in a Limit node, or NULL. */
    Node *count;
    Node *offset;
    int64 skipped; /* so many rows are passed over before that */
} SortSpec;

extern void sort_spec_pack(const SortSpec *spec, CustomScan *plan);
extern SortSpec sort_spec_unpack(const CustomScan *plan);

/* The column that a key is, from 0. */
extern int sort_spec_column(const SortSpec *spec, int key);

#endif
