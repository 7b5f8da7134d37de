/* Loads the library: starts each subsystem, in the order of the folders. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "query/planner/agg_paths.h"
#include "interface/am/am.h"
#include "codec/base/cpu.h"
#include "interface/ddl/ddl.h"
#include "maintenance/worker/launcher.h"
#include "query/planner/scan_hooks.h"
#include "storage/relation/role_settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    if (!process_shared_preload_libraries_in_progress)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("append_delta must be loaded through shared_preload_libraries"),
                        errhint("Add \"shared_preload_libraries = 'append_delta'\" to "
                                "postgresql.conf and restart the server.")));

    cpu_init();
    role_settings_init();
    am_init();
    launcher_init();
    scan_init();
    agg_init();
    ddl_init();
    MarkGUCPrefixReserved("append_delta");
}
