/* Assembles the table access method. */
#include "postgres.h"

#include "fmgr.h"

#include "interface/am/am.h"
#include "storage/relation/am_identity.h"
#include "table/dml/tuple_slot.h"

static TableAmRoutine routine = {.type = T_TableAmRoutine};

static const TupleTableSlotOps *slot_callbacks(Relation rel)
{
    return &row_slot_ops;
}

void am_init(void)
{
    routine.slot_callbacks = slot_callbacks;
    am_add_scans(&routine);
    am_add_samples(&routine);
    am_add_fetches(&routine);
    am_add_changes(&routine);
    am_add_index_builds(&routine);
    am_add_files(&routine);
    am_identity_routine = &routine;
}

PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_handler);

Datum append_delta_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(&routine);
}
