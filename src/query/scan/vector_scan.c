/* Walks the entries and vectors of a table, alone or with other processes: see source.h. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "query/scan/entry_cursor.h"
#include "query/scan/lazy_operands.h"
#include "query/prune/settings.h"
#include "query/prune/merge_key_pushdown.h"

static bool evaluate_operand(Predicate *predicate, void *arg)
{
    VectorScan *source = arg;
    Expr *operand = predicate->operand;
    bool is_null;
    Datum value;

    if (IsA(operand, Const)) {
        value = ((Const *)operand)->constvalue;
        is_null = ((Const *)operand)->constisnull;
    } else if (!lazy_operands_allows(source, operand)) {
        return false;
    } else {
        if (predicate->operand_state == NULL) {
            MemoryContext previous = MemoryContextSwitchTo(source->context);

            predicate->operand_state = ExecInitExpr(operand, source->parent);
            MemoryContextSwitchTo(previous);
        }
        value = ExecEvalExprSwitchContext(predicate->operand_state, source->parent->ps_ExprContext,
                                          &is_null);
    }
    predicate_bind(predicate, value, is_null);
    return true;
}

static void tally_init(ScanCounters *tally)
{
    for (int i = 0; i < SCAN_COUNTERS; i++)
        pg_atomic_init_u64(&tally->counters[i], 0);
}

Bitmapset *vector_scan_columns_of(Node *expressions, Index varno, TupleDesc descriptor)
{
    Bitmapset *attributes = NULL;
    Bitmapset *columns = NULL;

    pull_varattnos(expressions, varno, &attributes);

    bool whole_row = bms_is_member(-FirstLowInvalidHeapAttributeNumber, attributes);

    for (int column = 1; attributes != NULL && column <= descriptor->natts; column++)
        if (whole_row ? !TupleDescAttr(descriptor, column - 1)->attisdropped
                      : bms_is_member(column - FirstLowInvalidHeapAttributeNumber, attributes))
            columns = bms_add_member(columns, column);
    bms_free(attributes);
    return columns;
}

/*
 * A qual that is not leakproof may prune only where the policies before it hold in every row, just
 * as core keeps it out of an index scan. Returns the other quals.
 */
static List *require_policies(VectorScan *source, List *levels)
{
    List *unrestricted = NIL;

    for (int i = 0; i < list_length(levels); i++) {
        Node *qual = list_nth(source->quals, i);
        QualSet policies = 0;

        for (int j = 0; j < i; j++)
            if (list_nth_int(levels, j) < list_nth_int(levels, i))
                policies |= j < 64 ? UINT64CONST(1) << j : PG_UINT64_MAX;
        if (policies != 0 && contain_leaked_vars(qual))
            pruner_require(source->pruner, i, policies);
        else
            unrestricted = lappend(unrestricted, qual);
    }
    return unrestricted;
}

VectorScan *vector_scan_create(ScanState *parent, const ScanPlan *plan, Bitmapset *columns)
{
    List *quals = plan->quals;
    VectorScan *source = palloc0(sizeof(VectorScan));
    Relation rel = parent->ss_currentRelation;

    source->parent = &parent->ps;
    source->rel = rel;
    source->quals = quals;
    source->columns = columns;
    source->qual_columns =
        vector_scan_columns_of((Node *)quals, ((Scan *)parent->ps.plan)->scanrelid, rel->rd_att);
    source->context = CurrentMemoryContext;
    source->view = zone_cache_create(rel);
    source->pruner = pruner_create(source->view, quals, 0, evaluate_operand, source);
    source->sieve = merge_key_pushdown_create(
        source, require_policies(source, plan->security_levels), evaluate_operand);
    source->resolver =
        merge_on_read_create(rel, parent->ps.state->es_snapshot, source->sieve, work_mem);
    merge_on_read_serve(source->resolver, parent->ss_ScanTupleSlot);
    source->divides_work = plan->divides_work;
    source->hides_rows = plan->hides_rows;
    source->position = -1;
    entry_cursor_init(&source->cursor, source);
    tally_init(&source->own_tally);
    if (parent->ps.state->es_instrument)
        source->tally = &source->own_tally;
    return source;
}

void vector_scan_end(VectorScan *source)
{
    zone_cache_close(source->view);
    entry_cursor_release(&source->cursor);
    if (source->resolver != NULL)
        merge_on_read_reset(source->resolver);
}

void vector_scan_finish(VectorScan *source)
{
    zone_cache_close(source->view);
    entry_cursor_finish(&source->cursor);
}

void vector_scan_rescan(VectorScan *source)
{
    source->rescanned |= source->started;
    source->started = false;
    source->position = -1;
    source->helping = false;
    source->key_filters = NIL;
    source->reached = NIL;
    pruner_rescan(source->pruner);
    if (source->sieve != NULL && merge_key_pushdown_rescan(source->sieve))
        merge_on_read_reset(source->resolver);
    entry_cursor_rescan(&source->cursor);
}

/* The snapshot stays the same, so one list serves every rescan. */
static void list_entries(VectorScan *source)
{
    if (source->own_agenda.header != NULL)
        return;

    MemoryContext previous = MemoryContextSwitchTo(source->context);

    morsel_queue_build(&source->own_agenda,
                       entry_snapshot_for_scan(source->rel, source->parent->state->es_snapshot));
    MemoryContextSwitchTo(previous);
}

void vector_scan_start(VectorScan *source)
{
    if (source->started)
        return;
    if (!source->is_shared) {
        list_entries(source);
        source->agenda = source->own_agenda;
        morsel_queue_reset(&source->agenda);
    }
    source->started = true;
    source_count_start(source);
    pgstat_count_heap_scan(source->rel);
}

bool vector_scan_admit(VectorScan *source, int entry, QualSet *proven)
{
    CHECK_FOR_INTERRUPTS();
    while (pruner_admit(source->pruner, &source->agenda, entry, proven))
        if (!lazy_operands_search(source, entry, *proven))
            return true;
    return false;
}

bool vector_scan_open(VectorScan *source, EntryCursor *cursor, int entry)
{
    QualSet proven;
    bool read =
        vector_scan_admit(source, entry, &proven) && entry_cursor_open(cursor, entry, proven);

    vector_scan_count_entry(source, entry, read);
    return read;
}

/* Moves the position to the next entry that is this process's to try. */
static bool advance(VectorScan *source, int direction)
{
    int count = source->agenda.header->count;

    if (!source->is_shared) {
        source->position = Max(-1, Min(count, source->position + direction));
        return source->position >= 0 && source->position < count;
    }

    int entry = source->helping ? NO_ENTRY : morsel_queue_claim_entry(&source->agenda);

    if (entry == NO_ENTRY) {
        entry = morsel_queue_find_unfinished(&source->agenda,
                                             source->helping ? source->position + 1 : 0);
        source->helping = true;
    }
    source->position = entry == NO_ENTRY ? count : entry;
    return entry != NO_ENTRY;
}

static bool step_entry(VectorScan *source, int direction)
{
    vector_scan_start(source);
    while (advance(source, direction)) {
        if (vector_scan_open(source, &source->cursor, source->position)) {
            source->cursor.vector = direction > 0 ? -1 : SEGMENT_MAX_VECTORS;
            source->claimed = 0;
            return true;
        }
    }
    vector_scan_finish(source);
    return false;
}

/* The vectors left to this process in the direction of travel, of which it takes the nearest. */
static uint64 vectors_ahead(VectorScan *source, int direction)
{
    EntryCursor *cursor = &source->cursor;
    uint64 ahead = cursor->vectors & (direction > 0 ? ~first_vectors(cursor->vector + 1)
                                                    : first_vectors(Max(cursor->vector, 0)));

    if (!source->is_shared)
        return ahead;
    while (ahead != 0 && (ahead & source->claimed) == 0) {
        source->claimed = morsel_queue_claim_vectors(&source->agenda, cursor->entry);
        if (source->claimed == 0)
            return 0;
    }
    return ahead & source->claimed;
}

static bool step_vector(VectorScan *source, int direction, Selection *rows)
{
    for (uint64 ahead; (ahead = vectors_ahead(source, direction)) != 0;) {
        *rows = entry_cursor_read(&source->cursor, direction > 0 ? pg_rightmost_one_pos64(ahead)
                                                                 : pg_leftmost_one_pos64(ahead));
        if (rows->count > 0)
            return true;
    }
    return false;
}

bool vector_scan_step(VectorScan *source, int direction, Selection *rows)
{
    while (!step_vector(source, direction, rows))
        if (!step_entry(source, direction))
            return false;
    return true;
}

bool vector_scan_next_entry(VectorScan *source)
{
    return step_entry(source, 1);
}

Rows *vector_scan_next_vector(VectorScan *source)
{
    Selection rows;

    if (!step_vector(source, 1, &rows))
        return NULL;
    source_count_returned(source, source->cursor.entry, rows.count);
    return source->cursor.rows;
}

const Vector *vector_scan_column(VectorScan *source, AttrNumber column, const Selection *needed)
{
    return entry_cursor_column(&source->cursor, column, needed);
}

const VectorInput *vector_scan_input(VectorScan *source)
{
    return &source->cursor.input;
}

uint32 vector_scan_entry_whole(VectorScan *source)
{
    const EntryCursor *cursor = &source->cursor;
    uint32 live;
    uint32 hidden;

    if (!scan_pruning_enabled || source->helping || !cursor->all_proven ||
        entry_reader_segment(cursor->reader) == NULL)
        return 0;
    entry_reader_count(cursor->reader, &live, &hidden);
    return live;
}

bool vector_scan_entry_zone(VectorScan *source, AttrNumber column, Zone *zone)
{
    zone_cache_open(source->view, &source->agenda.entries[source->cursor.entry]);

    const Zone *found =
        zone_cache_zone(source->view, zone_cache_column(source->view, column), WHOLE_SEGMENT);

    if (found != NULL)
        *zone = *found;
    return found != NULL;
}

Oid source_zone_collation(VectorScan *source, AttrNumber column)
{
    return zone_cache_column(source->view, column)->column.collation;
}

void vector_scan_take_entry(VectorScan *source)
{
    uint32 live = vector_scan_entry_whole(source);

    source_count_returned(source, source->cursor.entry, live);
    vector_scan_count(source, ROWS_READ, source->agenda.entries[source->cursor.entry].rows);
    compat_count_rows_returned(source->rel, live);
    source->cursor.vectors = 0;
}

Size vector_scan_shared_size(VectorScan *source)
{
    if (!source->divides_work)
        return sizeof(ScanCounters);
    list_entries(source);
    return sizeof(ScanCounters) + morsel_queue_size(&source->own_agenda);
}

void vector_scan_shared_attach(VectorScan *source, void *shared)
{
    if (source->tally != NULL)
        source->tally = shared;
    if (source->divides_work) {
        morsel_queue_attach(&source->agenda, (ScanCounters *)shared + 1);
        source->is_shared = true;
    }
}

void vector_scan_shared_init(VectorScan *source, void *shared)
{
    tally_init(shared);
    if (source->divides_work)
        morsel_queue_copy(&source->own_agenda, (ScanCounters *)shared + 1);
    vector_scan_shared_attach(source, shared);
}

void vector_scan_shared_reset(VectorScan *source)
{
    if (source->is_shared)
        morsel_queue_reset(&source->agenda);
}

void vector_scan_shutdown(VectorScan *source)
{
    ScanCounters *shared = source->tally;

    if (IsParallelWorker())
        return;
    if (shared != NULL && shared != &source->own_tally) {
        source->tally = &source->own_tally;
        for (int i = 0; i < SCAN_COUNTERS; i++)
            pg_atomic_fetch_add_u64(&source->tally->counters[i],
                                    (int64)pg_atomic_read_u64(&shared->counters[i]));
    }
    if (source->is_shared) {
        vector_scan_end(source);
        source->is_shared = false;
        source->agenda = source->own_agenda;
        source->position = source->agenda.header->count;
    }
}
