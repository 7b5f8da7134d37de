/* Pushes the keys of a join's build side into the scan on its probe side. */
#ifndef APPEND_DELTA_SCAN_RUNTIME_FILTER_APPLY_H
#define APPEND_DELTA_SCAN_RUNTIME_FILTER_APPLY_H

#include "query/scan/scan_state.h"

/*
 * Tells the scan that from now on only rows for which `column equality key` holds
 * for one of these keys, or for some key in this range, are of use. It may still return others.
 * Keys are not NULL, are of the operator's right-hand type, and are copied. A range is heeded
 * for integers, dates and times. A rescan forgets both.
 */
extern void runtime_filter_push_keys(VectorScan *scan, AttrNumber column, Oid equality,
                                     Oid collation, const Datum *keys, int count);
extern void runtime_filter_push_range(VectorScan *scan, AttrNumber column, Oid equality,
                                      Oid collation, Datum low, Datum high);

#endif
