/* What a merge mode adds to the choice of tasks. Each answer is "no" in append mode. */
#ifndef APPEND_DELTA_POLICY_VERSION_MERGE_PLAN_H
#define APPEND_DELTA_POLICY_VERSION_MERGE_PLAN_H

#include "maintenance/policy/table_state.h"

/* Whether so many rows lie outside the largest run that all should be merged. */
extern bool version_merge_plan_merges_all(const TableState *state, PassGoal goal);

/*
 * The first neighbours whose history should be folded where it lies, and their run; or NULL.
 * Segments of generation `generation_limit` or later are not the reason. May set the table state's
 * `blocked`.
 */
extern const Run *version_merge_plan_find(TableState *state, PassGoal goal, uint64 generation_limit,
                                          PolicySpan *group);

#endif
