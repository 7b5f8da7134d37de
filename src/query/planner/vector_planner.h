/* Plans a statement for the vector executor, for core's, or for both and takes the cheaper. */
#ifndef APPEND_DELTA_PLANNER_VECTOR_PLANNER_H
#define APPEND_DELTA_PLANNER_VECTOR_PLANNER_H

#include "optimizer/planner.h"

extern void vector_planner_init(void);

/* Takes the arguments of planner_hook, and the planner to call. */
extern PlannedStmt *vector_planner_plan(Query *query, const char *text, int flags,
                                        ParamListInfo parameters, planner_hook_type planner);

#endif
