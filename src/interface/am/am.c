/* Assembles the table access method. */
#include "postgres.h"

#include "fmgr.h"

#include "interface/am/am.h"
#include "storage/page/page.h"
#include "table/clone/shared_file.h"
#include "table/read/segment_reader_cache.h"
#include "table/mergemode/final_setting.h"
#include "storage/relation/am_identity.h"
#include "table/mergemode/merge_dml.h"
#include "table/mergemode/key_lookup.h"
#include "table/dml/locked_tids.h"
#include "table/write/row_seqno.h"
#include "table/dml/tuple_slot.h"
#include "table/dedup/insert_token.h"
#include "table/read/visibility.h"
#include "table/dedup/write_dedup.h"
#include "table/write/writer.h"

static TableAmRoutine routine = {.type = T_TableAmRoutine};

static const TupleTableSlotOps *slot_callbacks(Relation rel)
{
    return &row_slot_ops;
}

void am_init(void)
{
    page_init_module();
    visibility_init();
    tuple_slot_init();
    segment_reader_cache_init();
    writer_init();
    final_setting_init();
    row_seqno_init();
    key_lookup_init();
    merge_dml_init();
    locked_tids_init();
    shared_file_init();
    insert_token_init();
    write_dedup_init();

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
