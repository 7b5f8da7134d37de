/* Whether a segment's Bloom filter or dictionary rules out every value of an equality. */
#ifndef APPEND_DELTA_PRUNE_BLOOM_DICT_PROBE_H
#define APPEND_DELTA_PRUNE_BLOOM_DICT_PROBE_H

#include "query/prune/zone_compare.h"

/* Whether it is an equality with one of the values, which the next two can rule out. */
extern bool criterion_is_lookup(const Criterion *criterion);
extern bool criterion_in_bloom(Criterion *criterion, Segment *segment, MemoryContext context);
extern bool criterion_in_dictionary(Criterion *criterion, Dictionary *dictionary, uint32 rows);

/*
 * The function that hashes the values as the column's default one hashes it, with the column's
 * collation; invalid if there is none.
 */
extern Oid criterion_hash_function(const Criterion *criterion);

#endif
