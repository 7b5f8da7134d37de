/* A quick look at a query before it is planned, for whether the vector executor could serve it. */
#ifndef APPEND_DELTA_PLANNER_QUERY_SURVEY_H
#define APPEND_DELTA_PLANNER_QUERY_SURVEY_H

#include "nodes/parsenodes.h"

#include "query/exec/row_reason.h"

typedef struct QuerySurvey {
    bool has_sort;        /* in a query that the walk has entered so far */
    bool has_work;        /* for an operator: a join, a subquery or an aggregation */
    bool names_our_table; /* or rows that Citus has shipped here, which may come from one */
    bool names_shell;     /* of a table that Citus manages, ours or not */
    bool names_our_shell;
    bool has_unseen_tables; /* partitions, or those of a function that may be inlined */
    bool has_other_paths; /* indexes or foreign tables, which may make a plan of core's the best */
    RowReason refusal;    /* why no operator may serve it, if so */
} QuerySurvey;

extern QuerySurvey query_survey(Query *query);

#endif
