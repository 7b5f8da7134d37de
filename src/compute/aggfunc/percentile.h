/* Which rows a percentile needs, and its result from their values. */
#ifndef APPEND_DELTA_AGGFUNC_PERCENTILE_H
#define APPEND_DELTA_AGGFUNC_PERCENTILE_H

#include "compute/aggfunc/agg_catalog.h"
#include "compute/aggfunc/order_statistics.h"

/* Two for each fraction: the rows before and after it. */
static inline int percentile_pick_count(const AggDefinition *def)
{
    return 2 * def->fraction_count;
}

/* Both are for a group of so many rows, at least one. The type is that of the picks' values. */
extern void percentile_locate(const AggDefinition *def, int64 rows, Pick *picks);
extern Datum percentile_result(const AggDefinition *def, int64 rows, const Pick *picks, Oid type);

#endif
