/* For building and sorting arrays that have an element for each of a table's segments. */
#ifndef APPEND_DELTA_POLICY_ARRAYS_H
#define APPEND_DELTA_POLICY_ARRAYS_H

static inline void *allocate_array(Size count, Size size)
{
    return palloc_extended(count * size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

static inline int compare_numbers(uint64 a, uint64 b)
{
    return (a > b) - (a < b);
}

#endif
