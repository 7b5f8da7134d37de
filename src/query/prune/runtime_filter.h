/* Drops rows whose key is not among those of a join's other side, before more is decoded. */
#ifndef APPEND_DELTA_PRUNE_RUNTIME_FILTER_H
#define APPEND_DELTA_PRUNE_RUNTIME_FILTER_H

#include "query/prune/zone_compare.h"

typedef struct KeyFilter KeyFilter;

/* For an equality that has its values. NULL if the type allows no cheap test. */
extern KeyFilter *keyfilter_of_set(const Criterion *equality);
extern KeyFilter *keyfilter_of_range(const Criterion *equality, Datum low, Datum high);

extern AttrNumber keyfilter_column(const KeyFilter *filter);

/* False once it has been seen to drop too few rows to pay. */
extern bool keyfilter_pays(const KeyFilter *filter);

/* Lists in `out`, which may be the selection's own array, at least the rows that match a key. */
extern Selection keyfilter_apply(KeyFilter *filter, const Vector *keys, const Selection *rows,
                                 uint16 *out);

#endif
