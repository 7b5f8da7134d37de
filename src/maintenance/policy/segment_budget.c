/* Divides maintenance_work_mem for the segment that a rewrite is building. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "maintenance/policy/segment_budget.h"
#include "table/write/segment_writer.h"

static Size budget(void)
{
    return (Size)maintenance_work_mem * 1024;
}

Size segment_budget_memory(void)
{
    return Min(Max(budget() / 8 * 5, MEGABYTES(24)), MEGABYTES(256));
}

Size segment_budget_value_bytes(void)
{
    return segment_writer_byte_limit(budget());
}

bool segment_budget_has_much_room(Relation rel, uint32 rows, uint64 raw_bytes)
{
    /* Each field may add an offset and padding to its record. */
    uint64 fields = (uint64)rows * (RelationGetNumberOfAttributes(rel) + HIDDEN_COLUMNS + 2);

    return raw_bytes + fields * (UNPACKED_BYTES + 4) < segment_budget_memory() / 3 &&
           raw_bytes < segment_budget_value_bytes() / 3;
}
