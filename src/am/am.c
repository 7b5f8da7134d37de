/* Assembles the table access method. */
#include "postgres.h"

#include "fmgr.h"

#include "am/am.h"
#include "storage/page.h"
#include "table/base.h"
#include "table/fetch.h"
#include "table/final.h"
#include "table/identity.h"
#include "table/keyed.h"
#include "table/keyresult.h"
#include "table/locked.h"
#include "table/sequence.h"
#include "table/slot.h"
#include "table/token.h"
#include "table/visibility.h"
#include "table/writeguard.h"
#include "table/writer.h"

static TableAmRoutine routine = {.type = T_TableAmRoutine};

static const TupleTableSlotOps *slot_callbacks(Relation rel)
{
    return &row_slot_ops;
}

void am_init(void)
{
    page_init_module();
    visibility_init();
    slot_init();
    fetch_init();
    writer_init();
    final_init();
    sequence_init();
    keyresult_init();
    keyed_init();
    locked_init();
    base_init();
    token_init();
    writeguard_init();

    routine.slot_callbacks = slot_callbacks;
    am_add_scans(&routine);
    am_add_samples(&routine);
    am_add_fetches(&routine);
    am_add_changes(&routine);
    am_add_index_builds(&routine);
    am_add_files(&routine);
    identity_routine = &routine;
}

PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_handler);

Datum append_delta_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(&routine);
}
