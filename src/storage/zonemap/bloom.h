/* A segment's Bloom filter of one column, over the hashes of its type's default hash function. */
#ifndef APPEND_DELTA_ZONEMAP_BLOOM_H
#define APPEND_DELTA_ZONEMAP_BLOOM_H

#include "storage/zonemap/zone_map.h"

/* False if the type has no hash that lasts. The part is in the current memory context. */
extern bool bloom_build(const ZoneColumn *column, const Column *data, const EncodedChunk *chunk,
                        NewPart *part);

/*
 * False only if no row of the segment has any of the hashes. `part` is its PART_BLOOM, and `stamp`
 * the column's type_order_hash_stamp().
 */
extern bool bloom_may_contain(Segment *segment, const Part *part, uint32 stamp,
                              const uint32 *hashes, int count);

#endif
