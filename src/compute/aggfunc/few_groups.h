/*
 * Totals of a vector's rows by group, where the groups are few. Adding each row to its state would
 * make it wait for the last row of the same group to be stored.
 */
#ifndef APPEND_DELTA_AGGFUNC_FEW_GROUPS_H
#define APPEND_DELTA_AGGFUNC_FEW_GROUPS_H

#include "codec/base/vector.h"

#define FEW_GROUPS 64

/* Fewer rows than this for each group are added sooner one by one. */
#define FEW_GROUPS_LEAST_ROWS 16

static inline bool groups_are_few(uint32 groups, Selection rows)
{
    return groups <= FEW_GROUPS && (uint32)rows.count >= Max(groups, 8) * FEW_GROUPS_LEAST_ROWS;
}

/* `groups` and `values` are indexed by row. Sums fail if a value is large enough to overflow one.
 */
extern void few_groups_count(const uint32 *groups, int group_count, Selection rows, int64 *counts);
extern bool few_groups_sum(const uint32 *groups, int group_count, const Datum *values,
                           Selection rows, int64 *sums);

#endif
