/* How large a segment a rewrite can build in memory. */
#ifndef APPEND_DELTA_POLICY_SEGMENT_BUDGET_H
#define APPEND_DELTA_POLICY_SEGMENT_BUDGET_H

#include "utils/relcache.h"

#define MEGABYTES(count) ((Size)(count) << 20)

/* What a field takes once it is in a column. */
#define UNPACKED_BYTES (sizeof(Datum) + sizeof(bool))

/* The most of maintenance_work_mem that its rows take. */
extern Size segment_budget_memory(void);

/* The limit of its by-reference values, which the encoders need room for. */
extern Size segment_budget_value_bytes(void);

/* Whether several times these rows, of so many bytes unencoded, would fit one segment's memory. */
extern bool segment_budget_has_much_room(Relation rel, uint32 rows, uint64 raw_bytes);

#endif
