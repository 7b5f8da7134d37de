/* Drops rows whose key is not among those of a join's other side, before more is decoded. */
#ifndef APPEND_DELTA_PRUNE_RUNTIME_FILTER_H
#define APPEND_DELTA_PRUNE_RUNTIME_FILTER_H

#include "query/prune/zone_compare.h"

typedef struct RuntimeFilter RuntimeFilter;

/* For an equality that has its values. NULL if the type allows no cheap test. */
extern RuntimeFilter *runtime_filter_of_set(const ZoneComparison *equality);
extern RuntimeFilter *runtime_filter_of_range(const ZoneComparison *equality, Datum low,
                                              Datum high);

extern AttrNumber runtime_filter_column(const RuntimeFilter *filter);

/* False once it has been seen to drop too few rows to pay. */
extern bool runtime_filter_pays(const RuntimeFilter *filter);

/* Lists in `out`, which may be the selection's own array, at least the rows that match a key. */
extern Selection runtime_filter_apply(RuntimeFilter *filter, const Vector *keys,
                                      const Selection *rows, uint16 *out);

#endif
