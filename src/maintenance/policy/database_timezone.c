/*
 * Finds the database's time zone. A session whose role or client has chosen another has lost the
 * server's, even as the value for RESET, so the launcher keeps that in shared memory.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "storage/page/shmem.h"
#include "maintenance/policy/database_timezone.h"

#define NAME_SIZE (TZ_STRLEN_MAX + 1)

static Size area_size(void)
{
    return NAME_SIZE;
}

static ShmemArea area = {.name = "append_delta time zone", .size = area_size};

/* Serves until the launcher has run. */
static char zone_at_start[NAME_SIZE];

void timezone_init(void)
{
    strlcpy(zone_at_start, pg_get_timezone_name(session_timezone), NAME_SIZE);
    shmem_reserve(&area);
}

void timezone_publish(void)
{
    LWLockAcquire(area.lock, LW_EXCLUSIVE);
    strlcpy(area.memory, pg_get_timezone_name(session_timezone), NAME_SIZE);
    LWLockRelease(area.lock);
}

static const char *server_zone(void)
{
    char *name = palloc(NAME_SIZE);

    LWLockAcquire(area.lock, LW_SHARED);
    strlcpy(name, area.memory, NAME_SIZE);
    LWLockRelease(area.lock);
    return name[0] != '\0' ? name : zone_at_start;
}

static char *zone_among(ArrayType *settings)
{
    Datum *items;
    int count;

    deconstruct_array(settings, TEXTOID, -1, false, TYPALIGN_INT, &items, NULL, &count);
    for (int i = 0; i < count; i++) {
        char *name;
        char *value;

        ParseLongOption(TextDatumGetCString(items[i]), &name, &value);
        if (pg_strcasecmp(name, "TimeZone") == 0)
            return value;
    }
    return NULL;
}

/* What is set for every role in a database, or in all of them for InvalidOid. NULL if nothing. */
static const char *stored_zone(Oid database)
{
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    ScanKeyData keys[2];

    ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(database));
    ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(InvalidOid));

    SysScanDesc scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true, NULL,
                                          lengthof(keys), keys);
    HeapTuple row = systable_getnext(scan);
    bool is_null = true;
    Datum settings = HeapTupleIsValid(row) ? heap_getattr(row, Anum_pg_db_role_setting_setconfig,
                                                          RelationGetDescr(catalog), &is_null)
                                           : 0;
    const char *name = is_null ? NULL : zone_among(DatumGetArrayTypeP(settings));

    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return name;
}

/* A new session too passes over a zone that the system does not know. */
static bool try_zone(const char *name)
{
    return name != NULL && set_config_option("TimeZone", name, PGC_USERSET, PGC_S_SESSION,
                                             GUC_ACTION_SAVE, true, DEBUG1, false) > 0;
}

void timezone_use_database(void)
{
    if (!try_zone(stored_zone(MyDatabaseId)) && !try_zone(stored_zone(InvalidOid)))
        (void)set_config_option("TimeZone", server_zone(), PGC_USERSET, PGC_S_SESSION,
                                GUC_ACTION_SAVE, true, ERROR, false);
}
