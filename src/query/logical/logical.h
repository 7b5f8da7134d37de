/*
 * The logical plan: what core's finished plan computes, in a form that is easy to rearrange. Every
 * column of a statement has an id of its own, and a Var's varno is that id. So a node can move
 * without its expressions changing.
 *
 * A node that has no vector operator keeps core's plan, whose expressions stay as core wrote them.
 */
#ifndef APPEND_DELTA_LOGICAL_LOGICAL_H
#define APPEND_DELTA_LOGICAL_LOGICAL_H

#include "nodes/plannodes.h"

#include "query/agg/agg_spec.h"
#include "query/exec/project.h"
#include "query/exec/row_reason.h"
#include "query/join/join_spec.h"
#include "query/logical/base_relation.h"
#include "query/sort/sort_spec.h"
#include "query/window/window_spec.h"

typedef enum LogicalKind {
    LOGICAL_CORE,   /* core's node */
    LOGICAL_APPEND, /* core's Append, which can pass vectors */
    LOGICAL_AGG,    /* its columns are the keys, then the aggregates */
    LOGICAL_CTE,    /* a reader of a materialized subplan */
    LOGICAL_FILTER, /* this and the following give the columns of their inputs too */
    LOGICAL_PROJECT,
    LOGICAL_FENCE, /* nothing moves across it */
    LOGICAL_GATHER,
    LOGICAL_SORT,
    LOGICAL_WINDOW, /* its columns are its functions */
    LOGICAL_JOIN    /* of a left and a right input; its one column, if any, is the mark */
} LogicalKind;

typedef struct Logical {
    LogicalKind kind;
    List *inputs;
    List *columns; /* the ids that it defines */

    /*
     * The quals of a filter or join; what a projection computes; a fence's one-time filter; what an
     * Append prunes by, once its children have lost those quals.
     */
    List *exprs;

    /*
     * CORE and APPEND: the node, and for each input the ids of what it must give, in order. An AGG
     * has the node only if it was planned as one of ours.
     */
    Plan *plan;
    List *input_columns;
    RowReason reason;
    BaseRelation *relation; /* that a scan reads, or NULL */

    /* JOIN. Its kind is at most JOIN_KIND_FULL, and its keys are found when it is ordered. */
    JoinSpec join;
    bool builds_left;
    bool is_subquery; /* its quals were a WHERE clause: each sees only what passed those before */
    bool is_pinned;   /* it may fail, and so must not see rows that its left input removes */

    AggSpec *agg;
    SortSpec *sort;
    WindowSpec *window;
    bool is_partitionwise;  /* it can work on a share of the partitions of the SORT below it */
    struct Subplan *source; /* CTE */
    Index alias;            /* CTE: the entry of the range table that names it, or 0 */
    ProjectSpec fence;
    List *init_plans; /* FENCE: the SubPlans that core had here, and that depend on parameters */
    int workers;      /* GATHER */

    bool is_parallel; /* it shares its work with other processes */
    double rows;
    Cost own_cost;
    Cost startup_cost; /* with its inputs; likewise the next */
    Cost total_cost;
} Logical;

typedef struct LogicalColumn {
    Oid type;
    int32 typmod;
    Oid collation;
    const char *name;   /* or NULL */
    bool leads_key;     /* its table is clustered by it first */
    bool is_rank;       /* a window's rank, to which an int4 can be added without overflow */
    double distinct;    /* the estimated number of values where it is defined, or 0 */
    double domain;      /* the same before any filter */
    double domain_rows; /* of the table or aggregation that it comes from, before any filter */
} LogicalColumn;

/* What the reader of a node does with its rows. */
typedef struct Demand {
    bool is_drained;    /* it takes them all */
    bool is_limited;    /* it is expected to take few */
    bool order_matters; /* it may rely on an order that the node has */
    bool takes_vectors;
    bool keeps_inputs_apart; /* it is an Append, which must give one input after another */
    bool keeps_partitions;   /* it relies on each partition of a sort coming in one piece */
    bool may_rewind;         /* it may go back, or start again, and counts on that being cheap */
} Demand;

#define VECTOR_DEMAND ((Demand){.is_drained = true, .takes_vectors = true})

/* One of the statement's subplans. */
typedef struct Subplan {
    int id;
    Plan *original; /* NULL if it was made here */
    Demand demand;

    /* An init plan or CTE whose result never changes is run from the top of the plan. */
    SubPlan *link;        /* or else NULL */
    bool is_materialized; /* by AppendDeltaMaterialize */
    bool has_lazy_reader; /* one that may not take all its rows */
    bool has_ordered_reader;
    bool has_whole_row_reader;
    bool knows_effects; /* `has_effects` is set: see dependencies.h */
    bool has_effects;

    Logical *node; /* NULL until it is known to be used */
    List *columns;
    bool is_optimized;
    bool runs_in_workers;
} Subplan;

typedef struct Translation {
    PlannedStmt *statement;
    List *relations;             /* BaseRelations */
    List *columns;               /* LogicalColumns, by id from 1 */
    List *subplans;              /* likewise */
    Bitmapset *constant_params;  /* those of init plans that are run from the top */
    Bitmapset *init_plan_params; /* those of any */
    bool may_move_init_plans;
    bool keeps_join_order;
    bool is_in_subplan; /* core starts subplans in order, so one cannot read a new one */
} Translation;

extern Logical *logical_make(LogicalKind kind, Logical *input);
extern Logical *logical_copy_node(const Logical *node);

/* Each returns the input itself if there is nothing to do. */
extern Logical *logical_filter(Logical *input, List *quals);
extern Logical *logical_project(Logical *input, List *columns, List *exprs);

extern Logical *logical_join(JoinKind kind, Logical *left, Logical *right, List *quals);

static inline Logical *logical_input(const Logical *node)
{
    return linitial(node->inputs);
}

static inline Logical *logical_right(const Logical *node)
{
    return lsecond(node->inputs);
}

/* The ids that a node gives. */
extern Bitmapset *logical_output(const Logical *node);

/* Its own expressions on columns, as a list of lists. */
extern List *logical_expressions(const Logical *node);

extern bool logical_is_ordered(const Translation *translation, const Logical *node);

/* What a node asks of one of its inputs, given what is asked of it. */
extern Demand plan_input_demand(const Plan *plan, int input, Demand demand);
extern Demand logical_input_demand(const Logical *node, int input, Demand demand);

/* Visits a tree, without subplans, until the visitor returns true. */
extern bool logical_find(Logical *node, bool (*visit)(Logical *node, void *arg), void *arg);

static inline Subplan *translation_subplan(const Translation *translation, int id)
{
    return list_nth(translation->subplans, id - 1);
}

/* Makes a subplan that stores these columns of a node. */
extern Subplan *translation_materialize(Translation *translation, Logical *node, List *columns);

#endif
