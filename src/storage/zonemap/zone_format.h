/* The stored form of zone maps, shared by the code that builds and the code that reads them. */
#ifndef APPEND_DELTA_ZONEMAP_ZONE_FORMAT_H
#define APPEND_DELTA_ZONEMAP_ZONE_FORMAT_H

#include "storage/zonemap/zone_map.h"

/* Widens a zone, which starts zeroed, to cover the rows of another. Values are not copied. */
extern void zone_merge(ZoneColumn *column, Zone *into, const Zone *other);

extern NewPart zone_encode(const ZoneColumn *column, const Zone *zone);

/* False if the vectors' zones say no more than the zone of their segment. */
extern bool zone_encode_vectors(const ZoneColumn *column, const Zone *segment, const Zone *vectors,
                                int count, NewPart *part);

#endif
