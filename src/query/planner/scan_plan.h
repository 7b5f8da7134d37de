/* What the planner tells the executor about an AppendDeltaScan. */
#ifndef APPEND_DELTA_PLANNER_SCAN_PLAN_H
#define APPEND_DELTA_PLANNER_SCAN_PLAN_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

#define SCAN_NODE_NAME "AppendDeltaScan"

typedef enum ScanMode {
    SCAN_UNORDERED,
    SCAN_TOP_N, /* any order, of which few rows are expected to be fetched */
    SCAN_MERGE  /* the order of a prefix of a linear key, or its reverse */
} ScanMode;

/* The lists have an element for each sort key. */
typedef struct ScanOrder {
    ScanMode mode;
    int expected_rows; /* top-N: a hint, never a limit */
    List *keys;
    List *operators;
    List *collations;
    List *nulls_first;
} ScanOrder;

typedef struct ScanPlan {
    List *quals;           /* the vectorised ones; the rest are the plan's own */
    List *security_levels; /* of each of those */
    bool hides_rows;       /* see security.h */
    bool divides_work;
    ScanOrder order;
} ScanPlan;

extern const CustomScanMethods scan_plan_methods;

/* A path with no costs yet. `order` may be NULL. */
extern Path *scan_plan_make_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
                                 Relids required_outer, int workers, const ScanOrder *order);

/* The column that an expression is, but for a relabelling; otherwise InvalidAttrNumber. */
extern AttrNumber scan_plan_key_column(const Expr *expr);

/* Whether the query's one table is asked for no more rows than its constant LIMIT. */
extern bool scan_plan_limit_is_sure(const PlannerInfo *root);

extern void scan_plan_unpack(const CustomScan *scan, ScanPlan *plan);

#endif
