/* Reads and writes the stored form of zone maps. */
#ifndef APPEND_DELTA_ZONEMAP_ZONE_FORMAT_H
#define APPEND_DELTA_ZONEMAP_ZONE_FORMAT_H

#include "storage/zonemap/zone_map.h"

/* Reading. Bounds by reference point into the segment's header, and last while it is open. */

/* The zone of a segment or of a bucket's summary; false if it has none for the column. */
extern bool zone_read(const Segment *segment, const ZoneColumn *column, Zone *zone);

/*
 * Fills in one zone for each of a segment's vectors, in memory of the current context. False if
 * none were stored, as when they would say no more than the segment's.
 */
extern bool zone_read_vectors(Segment *segment, const ZoneColumn *column, uint32 rows, Zone *zones);

/* Writing. The parts are in the current memory context. */

extern NewPart zone_encode(const ZoneColumn *column, const Zone *zone);

/* False if the vectors' zones say no more than the zone of their segment. */
extern bool zone_encode_vectors(const ZoneColumn *column, const Zone *segment, const Zone *vectors,
                                int count, NewPart *part);

#endif
