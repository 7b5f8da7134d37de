/*
 * A cache in front of a table of groups. Where the keys are dictionary codes or lie in small
 * ranges, their combination is an index into an array of group numbers, and nothing is hashed.
 */
#ifndef APPEND_DELTA_VECTOR_PERFECT_HASH_H
#define APPEND_DELTA_VECTOR_PERFECT_HASH_H

#include "compute/vector/group_table.h"

/* A group number that has yet to be looked up. No real one has this top bit. */
#define GROUP_UNKNOWN 0xffffffffU

typedef struct PerfectHash PerfectHash;

extern PerfectHash *perfect_hash_create(GroupTable *groups);

/*
 * Sets numbers[row] in the given rows where it is known, and returns the other rows: all of them,
 * if these keys do not suit the map.
 */
extern Selection perfect_hash_lookup(PerfectHash *map, const Vector *const *keys, Selection rows,
                                     uint32 *numbers);

/* Remembers the groups of the rows that the last lookup returned. */
extern void perfect_hash_learn(PerfectHash *map, Selection rows, const uint32 *numbers);

#endif
