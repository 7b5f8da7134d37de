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
    Source *source = arg;
    Expr *operand = predicate->operand;
    bool is_null;
    Datum value;

    if (IsA(operand, Const)) {
        value = ((Const *)operand)->constvalue;
        is_null = ((Const *)operand)->constisnull;
    } else if (!reach_allows(source, operand)) {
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

static void tally_init(Tally *tally)
{
    for (int i = 0; i < SCAN_COUNTERS; i++)
        pg_atomic_init_u64(&tally->counters[i], 0);
}

Bitmapset *source_columns_of(Node *expressions, Index varno, TupleDesc descriptor)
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
static List *require_policies(Source *source, List *levels)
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

Source *source_create(ScanState *parent, const ScanPlan *plan, Bitmapset *columns)
{
    List *quals = plan->quals;
    Source *source = palloc0(sizeof(Source));
    Relation rel = parent->ss_currentRelation;

    source->parent = &parent->ps;
    source->rel = rel;
    source->quals = quals;
    source->columns = columns;
    source->qual_columns =
        source_columns_of((Node *)quals, ((Scan *)parent->ps.plan)->scanrelid, rel->rd_att);
    source->context = CurrentMemoryContext;
    source->view = zoneview_create(rel);
    source->pruner = pruner_create(source->view, quals, 0, evaluate_operand, source);
    source->sieve =
        keysieve_create(source, require_policies(source, plan->security_levels), evaluate_operand);
    source->resolver = resolver_create(rel, parent->ps.state->es_snapshot, source->sieve, work_mem);
    resolver_serve(source->resolver, parent->ss_ScanTupleSlot);
    source->divides_work = plan->divides_work;
    source->hides_rows = plan->hides_rows;
    source->position = -1;
    cursor_init(&source->cursor, source);
    tally_init(&source->own_tally);
    if (parent->ps.state->es_instrument)
        source->tally = &source->own_tally;
    return source;
}

void source_end(Source *source)
{
    zoneview_close(source->view);
    cursor_release(&source->cursor);
    if (source->resolver != NULL)
        resolver_reset(source->resolver);
}

void source_finish(Source *source)
{
    zoneview_close(source->view);
    cursor_finish(&source->cursor);
}

void source_rescan(Source *source)
{
    source->rescanned |= source->started;
    source->started = false;
    source->position = -1;
    source->helping = false;
    source->key_filters = NIL;
    source->reached = NIL;
    pruner_rescan(source->pruner);
    if (source->sieve != NULL && keysieve_rescan(source->sieve))
        resolver_reset(source->resolver);
    cursor_rescan(&source->cursor);
}

/* The snapshot stays the same, so one list serves every rescan. */
static void list_entries(Source *source)
{
    if (source->own_agenda.header != NULL)
        return;

    MemoryContext previous = MemoryContextSwitchTo(source->context);

    agenda_build(&source->own_agenda, layout_read(source->rel, source->parent->state->es_snapshot));
    MemoryContextSwitchTo(previous);
}

void source_start(Source *source)
{
    if (source->started)
        return;
    if (!source->is_shared) {
        list_entries(source);
        source->agenda = source->own_agenda;
        agenda_reset(&source->agenda);
    }
    source->started = true;
    source_count_start(source);
    pgstat_count_heap_scan(source->rel);
}

bool source_admit(Source *source, int entry, QualSet *proven)
{
    CHECK_FOR_INTERRUPTS();
    while (pruner_admit(source->pruner, &source->agenda, entry, proven))
        if (!reach_search(source, entry, *proven))
            return true;
    return false;
}

bool source_open(Source *source, Cursor *cursor, int entry)
{
    QualSet proven;
    bool read = source_admit(source, entry, &proven) && cursor_open(cursor, entry, proven);

    source_count_entry(source, entry, read);
    return read;
}

/* Moves the position to the next entry that is this process's to try. */
static bool advance(Source *source, int direction)
{
    int count = source->agenda.header->count;

    if (!source->is_shared) {
        source->position = Max(-1, Min(count, source->position + direction));
        return source->position >= 0 && source->position < count;
    }

    int entry = source->helping ? NO_ENTRY : agenda_claim_entry(&source->agenda);

    if (entry == NO_ENTRY) {
        entry = agenda_find_unfinished(&source->agenda, source->helping ? source->position + 1 : 0);
        source->helping = true;
    }
    source->position = entry == NO_ENTRY ? count : entry;
    return entry != NO_ENTRY;
}

static bool step_entry(Source *source, int direction)
{
    source_start(source);
    while (advance(source, direction)) {
        if (source_open(source, &source->cursor, source->position)) {
            source->cursor.vector = direction > 0 ? -1 : SEGMENT_MAX_VECTORS;
            source->claimed = 0;
            return true;
        }
    }
    source_finish(source);
    return false;
}

/* The vectors left to this process in the direction of travel, of which it takes the nearest. */
static uint64 vectors_ahead(Source *source, int direction)
{
    Cursor *cursor = &source->cursor;
    uint64 ahead = cursor->vectors & (direction > 0 ? ~first_vectors(cursor->vector + 1)
                                                    : first_vectors(Max(cursor->vector, 0)));

    if (!source->is_shared)
        return ahead;
    while (ahead != 0 && (ahead & source->claimed) == 0) {
        source->claimed = agenda_claim_vectors(&source->agenda, cursor->entry);
        if (source->claimed == 0)
            return 0;
    }
    return ahead & source->claimed;
}

static bool step_vector(Source *source, int direction, Selection *rows)
{
    for (uint64 ahead; (ahead = vectors_ahead(source, direction)) != 0;) {
        *rows = cursor_read(&source->cursor, direction > 0 ? pg_rightmost_one_pos64(ahead)
                                                           : pg_leftmost_one_pos64(ahead));
        if (rows->count > 0)
            return true;
    }
    return false;
}

bool source_step(Source *source, int direction, Selection *rows)
{
    while (!step_vector(source, direction, rows))
        if (!step_entry(source, direction))
            return false;
    return true;
}

bool source_next_entry(Source *source)
{
    return step_entry(source, 1);
}

Rows *source_next_vector(Source *source)
{
    Selection rows;

    if (!step_vector(source, 1, &rows))
        return NULL;
    source_count_returned(source, source->cursor.entry, rows.count);
    return source->cursor.rows;
}

const Vector *source_column(Source *source, AttrNumber column, const Selection *needed)
{
    return cursor_column(&source->cursor, column, needed);
}

const VectorInput *source_input(Source *source)
{
    return &source->cursor.input;
}

uint32 source_entry_whole(Source *source)
{
    const Cursor *cursor = &source->cursor;
    uint32 live;
    uint32 hidden;

    if (!scan_pruning_enabled || source->helping || !cursor->all_proven ||
        reader_segment(cursor->reader) == NULL)
        return 0;
    reader_count(cursor->reader, &live, &hidden);
    return live;
}

bool source_entry_zone(Source *source, AttrNumber column, Zone *zone)
{
    zoneview_open(source->view, &source->agenda.entries[source->cursor.entry]);

    const Zone *found =
        zoneview_zone(source->view, zoneview_column(source->view, column), WHOLE_SEGMENT);

    if (found != NULL)
        *zone = *found;
    return found != NULL;
}

Oid source_zone_collation(Source *source, AttrNumber column)
{
    return zoneview_column(source->view, column)->column.collation;
}

void source_take_entry(Source *source)
{
    uint32 live = source_entry_whole(source);

    source_count_returned(source, source->cursor.entry, live);
    source_count(source, ROWS_READ, source->agenda.entries[source->cursor.entry].rows);
    compat_count_rows_returned(source->rel, live);
    source->cursor.vectors = 0;
}

Size source_shared_size(Source *source)
{
    if (!source->divides_work)
        return sizeof(Tally);
    list_entries(source);
    return sizeof(Tally) + agenda_size(&source->own_agenda);
}

void source_shared_attach(Source *source, void *shared)
{
    if (source->tally != NULL)
        source->tally = shared;
    if (source->divides_work) {
        agenda_attach(&source->agenda, (Tally *)shared + 1);
        source->is_shared = true;
    }
}

void source_shared_init(Source *source, void *shared)
{
    tally_init(shared);
    if (source->divides_work)
        agenda_copy(&source->own_agenda, (Tally *)shared + 1);
    source_shared_attach(source, shared);
}

void source_shared_reset(Source *source)
{
    if (source->is_shared)
        agenda_reset(&source->agenda);
}

void source_shutdown(Source *source)
{
    Tally *shared = source->tally;

    if (IsParallelWorker())
        return;
    if (shared != NULL && shared != &source->own_tally) {
        source->tally = &source->own_tally;
        for (int i = 0; i < SCAN_COUNTERS; i++)
            pg_atomic_fetch_add_u64(&source->tally->counters[i],
                                    (int64)pg_atomic_read_u64(&shared->counters[i]));
    }
    if (source->is_shared) {
        source_end(source);
        source->is_shared = false;
        source->agenda = source->own_agenda;
        source->position = source->agenda.header->count;
    }
}
