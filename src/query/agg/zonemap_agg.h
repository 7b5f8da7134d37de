/* Answers counts, sums and extremes of whole segments from their zone maps. */
#ifndef APPEND_DELTA_AGG_ZONEMAP_AGG_H
#define APPEND_DELTA_AGG_ZONEMAP_AGG_H

#include "query/agg/agg_sink.h"
#include "query/scan/vector_scan.h"

/* Whether the query is of a kind that zone maps can answer, where its keys are constant. */
extern bool zonemap_agg_suits(const AggSpec *spec);

/*
 * For such a query, straight after vector_scan_next_entry(): adds the entry's rows and returns
 * their number, or returns 0 if they have to be read. attnums is as in a SegmentTaker.
 */
extern uint32 zonemap_agg_take_entry(AggSink *sink, VectorScan *scan, const AttrNumber *attnums);

#endif
