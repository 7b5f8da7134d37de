/* What core's planner knows of a scanned relation, noted while it can still be asked. */
#ifndef APPEND_DELTA_LOGICAL_BASE_RELATION_H
#define APPEND_DELTA_LOGICAL_BASE_RELATION_H

#include "nodes/pathnodes.h"

typedef struct BaseRelation {
    const Alias *alias; /* the plan's range table has the same pointer */
    bool is_table;
    bool has_policies;
    int workers; /* as the table's option says, or -1 */
    double pages;
    double tuples;
    double plain_rows; /* that pass the quals which have no subquery and no outer reference */

    int columns;
    double *distinct; /* by attribute number less one, of the columns that are used; or else 0 */
    double *passing;  /* likewise, the share of the rows that pass the quals on that column alone */
} BaseRelation;

extern BaseRelation *base_relation_describe(PlannerInfo *root, RelOptInfo *rel,
                                            const RangeTblEntry *entry);

/* A qual that is always true, and that marks the scan of a subquery as a barrier. */
extern Expr *barrier_mark(void);

#endif
