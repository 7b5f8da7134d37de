/* A bucket's summary: one zone for each column that covers all its segments. */
#ifndef APPEND_DELTA_ZONEMAP_ZONE_SUMMARY_H
#define APPEND_DELTA_ZONEMAP_ZONE_SUMMARY_H

#include "nodes/pg_list.h"

#include "storage/zonemap/zone_map.h"

/* Its PART_ZONE parts, possibly none, in the current memory context. The segments are sealed. */
extern NewPart *zone_summarize(Relation rel, const Entry *segments, int count, int *part_count);

/* Entries whose zones are summed up in memory, each column's when it is first asked for. */
typedef struct ZoneGroup {
    const Entry *entries;
    int count;
    MemoryContext memory;
    List *columns; /* starts empty */
} ZoneGroup;

/* NULL unless each of the entries has a zone for the column. */
extern const Zone *zone_of_group(Relation rel, ZoneGroup *group, const ZoneColumn *column);

#endif
