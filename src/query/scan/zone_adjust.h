/* Turns the zone of a segment's stored rows into that of its visible ones, reading few of them. */
#ifndef APPEND_DELTA_SCAN_ZONE_ADJUST_H
#define APPEND_DELTA_SCAN_ZONE_ADJUST_H

#include "query/scan/vector_scan.h"

/* What must be exact. The counts of rows and of NULLs always are, and bounds stay bounds. */
#define ZONE_EXACT_SUM 0x1
#define ZONE_EXACT_LOW 0x2
#define ZONE_EXACT_HIGH 0x4

/*
 * Corrects what vector_scan_entry_zone() gave, which must have the parts that are wanted. False if
 * the segment had better be read: many rows are hidden, or no visible one holds a wanted bound.
 */
extern bool zone_adjust_correct(VectorScan *scan, AttrNumber attnum, int wants, Zone *zone);

#endif
