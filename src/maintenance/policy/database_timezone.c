/*
 * Finds the database's time zone. A session whose role or client has chosen another has lost the
 * server's, even as the value for RESET, so the launcher keeps that in shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgtime.h"
#include "utils/guc.h"

#include "storage/page/shmem.h"
#include "maintenance/policy/database_timezone.h"
#include "storage/relation/role_settings.h"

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

/* A new session too passes over a zone that the system does not know. */
static bool try_stored_zone(Oid database)
{
    const char *name = role_settings_stored(database, InvalidOid, "TimeZone");

    return name != NULL && set_config_option("TimeZone", name, PGC_USERSET, PGC_S_SESSION,
                                             GUC_ACTION_SAVE, true, DEBUG1, false) > 0;
}

void timezone_use_database(void)
{
    if (!try_stored_zone(MyDatabaseId) && !try_stored_zone(InvalidOid))
        (void)set_config_option("TimeZone", server_zone(), PGC_USERSET, PGC_S_SESSION,
                                GUC_ACTION_SAVE, true, ERROR, false);
}
