/* A bucket's summary: one zone for each column that covers all its segments. */
#ifndef APPEND_DELTA_ZONEMAP_ZONE_SUMMARY_H
#define APPEND_DELTA_ZONEMAP_ZONE_SUMMARY_H

#include "storage/zonemap/zone_map.h"

/* Its PART_ZONE parts, possibly none, in the current memory context. The segments are sealed. */
extern NewPart *zone_summarize(Relation rel, const Entry *segments, int count, int *part_count);

#endif
