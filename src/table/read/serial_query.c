/* The plan may be a cached one, so the query gets a copy of its top node. */
#include "postgres.h"

#include "utils/memutils.h"

#include "table/read/serial_query.h"

void serial_query_require(QueryDesc *query)
{
    if (!query->plannedstmt->parallelModeNeeded)
        return;

    PlannedStmt *plan = MemoryContextAlloc(GetMemoryChunkContext(query), sizeof(PlannedStmt));

    *plan = *query->plannedstmt;
    plan->parallelModeNeeded = false;
    query->plannedstmt = plan;
}
