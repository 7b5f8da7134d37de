/*
 * Zone maps settle most segments unread: either no row has expired, or all have and the entry
 * itself is deleted. In the others, and in the tail, expired rows get delete marks.
 *
 * Under a merge mode only resolved rows count, and each expires as a DELETE of its key. No segment
 * goes whole there, since its rows may be hiding others. Nor does one whose changes are decoded,
 * as each row's delete must be logged.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "maintenance/policy/ttl_cutoff.h"
#include "maintenance/task/expire.h"
#include "maintenance/task/history.h"
#include "storage/zonemap/zone_map.h"
#include "table/decoding/change_log.h"
#include "table/decoding/publications.h"
#include "table/mergewrite/merge_dml.h"
#include "table/read/entry_snapshot.h"
#include "table/mergeread/merge_on_read.h"
#include "table/write/row_seqno.h"
#include "table/vacuum/move_rows.h"
#include "table/write/writer_flush.h"

/* A writer that wants one of these rows waits for the commit, so a step ends at about this many. */
#define MARKS_PER_STEP 1000000

/* Where rows expire all the time, reading for them takes one part in so many of it. */
#define READING_ONE_IN 50

/* But there are at least so many sweeps in compact_within. */
#define SWEEPS_PER_COMPACTION 8

typedef struct Step {
    Expiry *expiry;
    Relation rel;
    const char *trigger;
    void (*poll)(void);
    ZoneColumn column;
    TtlCutoff cutoff;
    Snapshot snapshot;
    EntryReader *reader;
    MergeOnRead *resolver; /* NULL in append mode */
    bool decoded;
    bool begun;
    bool refused;
    uint64 deleted;
    uint64 marked;
} Step;

/* A sweep that finds nothing to delete leaves no trace in the history. */
static void begin_task(Step *step)
{
    Oid relid = RelationGetRelid(step->rel);

    if (step->begun)
        return;
    step->begun = true;
    history_begin(relid, "expire", step->trigger, DEPTH_UNKNOWN);
    progress_start(relid, "expire");
    progress_phase("deleting", 0);
}

static void count_deleted(Step *step, uint32 rows)
{
    if (rows == 0)
        return;
    step->deleted += rows;
    progress_advance(rows);

    /* The first call sets up the transaction's counters. */
    pgstat_count_heap_delete(step->rel);
    if (pgstat_should_count_relation(step->rel))
        step->rel->pgstat_info->trans->tuples_deleted += rows - 1;
}

static void note_survivor(Step *step, int64 value)
{
    step->expiry->due = Min(step->expiry->due, ttl_cutoff_next(&step->cutoff, value));
}

static bool expire_segment(Step *step, const Entry *entry)
{
    uint32 live;
    uint32 deleted;

    if (step->resolver != NULL || step->decoded || !move_rows_can_move(step->rel, entry))
        return false;
    entry_reader_open(step->reader, entry);
    entry_reader_count(step->reader, &live, &deleted);
    if (!modify_delete_segment(step->rel, entry))
        return false;
    begin_task(step);
    count_deleted(step, live);
    return true;
}

/* Returns how many went. */
static int delete_keys(Step *step, const Selection *rows)
{
    TM_FailureData failure;
    Modification how = {.cid = step->snapshot->curcid, .wait = false, .failure = &failure};
    int deleted = 0;

    for (int i = 0; i < rows->count; i++) {
        RowId id = entry_reader_row_id(step->reader, rows->rows[i]);

        step->poll();
        deleted += merge_dml_delete(step->rel, id, step->snapshot, &how, false) == TM_Ok;
    }
    return deleted;
}

static int mark_rows(Step *step, const Entry *entry, int vector, uint16 *rows, int count)
{
    int deleted = modify_delete_rows(step->rel, entry, vector, rows, count, step->snapshot->curcid);

    for (int i = 0; i < deleted && step->decoded; i++)
        change_log_delete(step->rel, entry_reader_row_id(step->reader, rows[i]));
    return deleted;
}

/* Subscribers would keep the rows. A worker has the table's other tasks to go on with. */
static void refuse(Step *step)
{
    if (!step->refused)
        ereport(MyBackendType == B_BG_WORKER ? WARNING : ERROR,
                (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                 errmsg("cannot expire rows of table \"%s\" because it publishes deletes without a "
                        "suitable replica identity",
                        RelationGetRelationName(step->rel)),
                 errhint("Set REPLICA IDENTITY using ALTER TABLE, so that DELETE is allowed.")));
    step->refused = true;
    step->expiry->blocked = true;
}

static void delete_rows(Step *step, const Entry *entry, int vector, uint16 *rows, int count)
{
    if (step->decoded && !publications_allow_delete(step->rel)) {
        refuse(step);
        return;
    }
    begin_task(step);

    int deleted = step->resolver != NULL ? delete_keys(step, &(Selection){count, rows})
                                         : mark_rows(step, entry, vector, rows, count);

    step->marked += deleted;
    step->expiry->blocked |= deleted < count;
    count_deleted(step, deleted);
}

static void expire_vector(Step *step, const Entry *entry, int vector)
{
    Selection rows = entry_reader_seek(step->reader, vector);

    if (rows.count == 0)
        return;

    const Vector *values = entry_reader_column(step->reader, step->column.attnum, NULL);
    uint16 expired[VECTOR_ROWS];
    int count = 0;
    int64 oldest = PG_INT64_MAX;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        if (vector_is_null(values, row))
            continue;

        int64 value = (int64)vector_datum(values, row, NULL);

        if (value < step->cutoff.limit)
            expired[count++] = row;
        else
            oldest = Min(oldest, value);
    }
    note_survivor(step, oldest);
    if (count > 0)
        delete_rows(step, entry, vector, expired, count);
}

static void expire_rows(Step *step, const Entry *entry)
{
    TimestampTz start = GetCurrentTimestamp();

    entry_reader_open(step->reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(step->reader); vector++) {
        step->poll();
        expire_vector(step, entry, vector);
    }
    step->expiry->reading += GetCurrentTimestamp() - start;
}

static void expire_entry(Step *step, const Entry *entry)
{
    int64 limit = step->cutoff.limit;
    Zone zone;

    if (ttl_cutoff_read_zone(step->rel, &step->column, entry, &zone)) {
        if (zone.nulls == zone.rows)
            return;
        if (zone.ordered.has_low && (int64)zone.ordered.low >= limit) {
            note_survivor(step, (int64)zone.ordered.low);
            return;
        }
        if (ttl_cutoff_covers(&zone, limit) && expire_segment(step, entry))
            return;
    }
    expire_rows(step, entry);
}

static bool is_behind(const Expiry *expiry, const Entry *entry)
{
    return entry->arrival != expiry->arrival ? entry->arrival < expiry->arrival
                                             : entry->generation <= expiry->generation;
}

/* Returns whether it reached the end. */
static bool sweep(Step *step)
{
    const EntrySnapshot *visible = entry_snapshot_for_inspection(step->rel, step->snapshot);

    for (const Entry *entry = visible->entries; entry < visible->entries + visible->count;
         entry++) {
        if (step->refused || is_behind(step->expiry, entry))
            continue;
        if (step->marked >= MARKS_PER_STEP)
            return false;
        step->poll();
        expire_entry(step, entry);
        step->expiry->arrival = entry->arrival;
        step->expiry->generation = entry->generation;
    }
    return true;
}

static void open_step(Step *step, const TableOptions *options)
{
    Relation rel = step->rel;

    ttl_cutoff_init_column(&step->column, rel, options);
    step->cutoff = ttl_cutoff_at(step->expiry->now, &options->expire_after, step->column.info.type);
    step->decoded = change_log_applies(rel);
    writer_flush(rel);
    CommandCounterIncrement();
    step->snapshot = RegisterSnapshot(GetLatestSnapshot());
    step->reader = entry_reader_create(rel, step->snapshot);
    step->resolver = merge_on_read_create(rel, step->snapshot, NULL, maintenance_work_mem);
    merge_on_read_attach(step->resolver, step->reader);
}

static void close_step(Step *step)
{
    entry_reader_destroy(step->reader);
    if (step->resolver != NULL)
        merge_on_read_destroy(step->resolver);
    row_seqno_end_command(step->snapshot->curcid);
    UnregisterSnapshot(step->snapshot);
    if (!step->begun)
        return;
    writer_flush(step->rel);
    (void)GetCurrentCommandId(true);
    CommandCounterIncrement();
    history_finish(step->deleted, DEPTH_UNKNOWN);
    progress_end();
}

bool expire_step(Expiry *expiry, Relation rel, const char *trigger, void (*poll)(void))
{
    Step step = {.expiry = expiry, .rel = rel, .trigger = trigger, .poll = poll};
    TableOptions options;

    if (expiry->now == 0)
        *expiry = (Expiry){.now = GetCurrentTimestamp(), .due = DT_NOEND};
    options_get(rel, &options);
    expiry->finished |= options.expire_column == InvalidAttrNumber;
    if (expiry->finished)
        return false;

    open_step(&step, &options);
    expiry->finished = sweep(&step);
    close_step(&step);

    int64 rest = Min(expiry->reading * READING_ONE_IN, USECS_PER_HOUR);

    if (options.compact_within != 0)
        rest = Min(rest, options.compact_within / SWEEPS_PER_COMPACTION);
    expiry->due = Max(expiry->due, expiry->now + rest);
    return step.begun;
}
