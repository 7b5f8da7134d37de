/* A command's result is one text, so rows come back as an array of the texts of their values. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "interface/api/shard_commands.h"
#include "storage/relation/citus_catalog.h"
#include "storage/relation/fixed_settings.h"

/* These give (host, port, round, argument). The commands of a round run at the same time. */
#define PLACEMENTS                                                                                 \
    "(SELECT nodename, nodeport, shardid, shard_name(logicalrelid, shardid, false) AS shard, "     \
    "        row_number() OVER (PARTITION BY shardid ORDER BY groupid) AS copy "                   \
    " FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid)" \
    " WHERE logicalrelid = $1 AND shardstate = 1 AND noderole = 'primary') p "
#define EACH_SHARD                                                                                 \
    "SELECT nodename, nodeport, "                                                                  \
    "       row_number() OVER (PARTITION BY nodename, nodeport ORDER BY shardid), shard "          \
    "FROM " PLACEMENTS
#define SHARDS_BY_SERVER(condition)                                                                \
    "SELECT nodename, nodeport, 1, array_agg(shard ORDER BY shardid)::text "                       \
    "FROM " PLACEMENTS condition " GROUP BY 1, 2"
#define OTHER_SERVERS                                                                              \
    "SELECT nodename, nodeport, 1, '{\"\"}' FROM pg_dist_node "                                    \
    "WHERE noderole = 'primary' AND groupid NOT IN (SELECT groupid FROM pg_dist_local_group) "     \
    "  AND groupid IN (SELECT groupid FROM pg_dist_placement JOIN pg_dist_shard USING (shardid) "  \
    "                  JOIN pg_class c ON c.oid = logicalrelid JOIN pg_am a ON a.oid = relam "     \
    "                  WHERE amname = 'append_delta')"

#define RUN_COMMANDS                                                                               \
    "SELECT format('%%s:%%s', node_name, node_port), success, result "                             \
    "FROM (SELECT array_agg(host ORDER BY host, port) AS hosts, "                                  \
    "             array_agg(port ORDER BY host, port) AS ports, "                                  \
    "             array_agg($2 || quote_literal(argument) || $3 ORDER BY host, port) AS commands " \
    "      FROM (%s) t (host, port, round, argument) GROUP BY round ORDER BY round) rounds, "      \
    "     master_run_on_worker(hosts, ports, commands, true)"

/* The settings that decide how a value is written and read. */
static const char *const shared_settings[] = {"DateStyle", "IntervalStyle", "TimeZone",
                                              "extra_float_digits"};

int shard_commands_begin_sql(void)
{
    int settings = fixed_settings_begin_with("search_path", CATALOG_SEARCH_PATH);

    SPI_connect();
    return settings;
}

void shard_commands_end_sql(int settings)
{
    SPI_finish();
    AtEOXact_GUC(true, settings);
}

bool shard_commands_is_serving(void)
{
    const char *prefix = "citus_run_command ";

    return strncmp(application_name, prefix, strlen(prefix)) == 0;
}

bool shard_commands_would_miss_changes(Oid relid)
{
    List *tables = find_all_inheritors(relid, AccessShareLock, NULL);
    bool is_locked = false;
    ListCell *cell;

    if (get_rel_relispartition(relid))
        tables = list_concat(tables, get_partition_ancestors(relid));
    foreach (cell, tables) {
        Relation rel = relation_open(lfirst_oid(cell), AccessShareLock);

        is_locked |= CheckRelationLockedByMe(rel, RowExclusiveLock, true);
        relation_close(rel, NoLock);
    }
    return is_locked;
}

static void check_unchanged(Oid relid)
{
    if (shard_commands_would_miss_changes(relid))
        ereport(ERROR,
                (errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                 errmsg("cannot reach the shards of table \"%s\" in a transaction that has changed "
                        "or locked it",
                        get_rel_name(relid)),
                 errhint("Commit first.")));
}

static void receive_rows(const RemoteRead *read, const char *server, const char *result)
{
    AttInMetadata *input = TupleDescGetAttInMetadata(read->desc);
    int width = read->desc->natts;
    RemoteRow row = {NULL, palloc(width * sizeof(Datum)), palloc(width * sizeof(bool))};
    Datum array = OidInputFunctionCall(F_ARRAY_IN, unconstify(char *, result), TEXTOID, -1);
    ArrayIterator texts = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "append_delta remote row",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Datum item;
    bool is_null;

    while (array_iterate(texts, &item, &is_null)) {
        CHECK_FOR_INTERRUPTS();
        row.place = psprintf("shard %s on %s", TextDatumGetCString(item), server);
        for (int i = 0; i < width && array_iterate(texts, &item, &row.nulls[i]); i++) {
            char *value = row.nulls[i] ? NULL : TextDatumGetCString(item);

            if (value != NULL && TupleDescAttr(read->desc, i)->atttypid == REGCLASSOID) {
                row.values[i] = ObjectIdGetDatum(citus_shell_of_name(value));
                row.nulls[i] = !OidIsValid(DatumGetObjectId(row.values[i]));
            } else {
                row.values[i] = InputFunctionCall(&input->attinfuncs[i], value,
                                                  input->attioparams[i], input->atttypmods[i]);
            }
        }
        read->receive(&row, read->arg);
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

/* A command is `before`, its argument as a literal, and `after`. `read` may be NULL. */
static void run_commands(const char *targets, Oid relid, const char *before, const char *after,
                         const RemoteRead *read)
{
    Oid types[] = {OIDOID, TEXTOID, TEXTOID};
    Datum arguments[] = {ObjectIdGetDatum(relid), CStringGetTextDatum(before),
                         CStringGetTextDatum(after)};
    int settings = shard_commands_begin_sql();

    SPI_execute_with_args(psprintf(RUN_COMMANDS, targets), lengthof(types), types, arguments, NULL,
                          IsInParallelMode(), 0);

    const SPITupleTable *results = SPI_tuptable;

    for (uint64 i = 0; i < results->numvals; i++) {
        const char *server = SPI_getvalue(results->vals[i], results->tupdesc, 1);
        const char *result = SPI_getvalue(results->vals[i], results->tupdesc, 3);
        bool is_null;

        if (!DatumGetBool(SPI_getbinval(results->vals[i], results->tupdesc, 2, &is_null)))
            ereport(ERROR, (errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
                            errmsg("command failed on the shards of server %s", server),
                            errdetail_internal("%s", result)));
        if (read != NULL)
            receive_rows(read, server, result);
    }
    shard_commands_end_sql(settings);
}

void shard_commands_call(Oid relid, const char *procedure)
{
    check_unchanged(relid);
    run_commands(EACH_SHARD, relid, psprintf("CALL append_delta.%s(", quote_identifier(procedure)),
                 ")", NULL);
}

/* The CASE applies the settings before the subquery runs. */
static void read_rows(const char *targets, Oid relid, const char *argument, const RemoteRead *read)
{
    StringInfoData before;
    StringInfoData after;

    initStringInfo(&before);
    initStringInfo(&after);
    appendStringInfoString(&before, "SELECT CASE WHEN pg_catalog.concat("
                                    "pg_catalog.set_config('search_path', '', true)");
    for (size_t i = 0; i < lengthof(shared_settings); i++)
        appendStringInfo(&before, ", pg_catalog.set_config('%s', %s, true)", shared_settings[i],
                         quote_literal_cstr(GetConfigOption(shared_settings[i], false, false)));
    appendStringInfoString(&before,
                           ") IS NOT NULL THEN COALESCE((SELECT pg_catalog.array_agg(ARRAY[shard");
    for (int i = 0; i < read->desc->natts; i++)
        appendStringInfo(&before, ", c%d::pg_catalog.text", i);
    appendStringInfoString(&before, "]) FROM pg_catalog.unnest(");
    appendStringInfo(&after, "::pg_catalog.text[]) shard, append_delta.%s(%s) f (c0",
                     quote_identifier(read->function), argument);
    for (int i = 1; i < read->desc->natts; i++)
        appendStringInfo(&after, ", c%d", i);
    appendStringInfoString(&after, ")), '{}') END");
    run_commands(targets, relid, before.data, after.data, read);
}

void shard_commands_read(Oid relid, bool all_placements, const RemoteRead *read)
{
    check_unchanged(relid);
    read_rows(all_placements ? SHARDS_BY_SERVER("") : SHARDS_BY_SERVER("WHERE copy = 1"), relid,
              "shard::pg_catalog.regclass", read);
}

void shard_commands_read_servers(const RemoteRead *read)
{
    if (citus_is_loaded && !shard_commands_is_serving() &&
        OidIsValid(get_relname_relid("pg_dist_node", PG_CATALOG_NAMESPACE)))
        read_rows(OTHER_SERVERS, InvalidOid, "", read);
}
