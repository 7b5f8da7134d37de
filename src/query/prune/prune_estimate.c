/*
 * Every segment is tested, but the vectors of only a few. An operand that is not known until the
 * query runs, such as a join's parameter, is replaced by a value taken from the column itself.
 * Where the zone maps cover what the role may not see, core's statistics stand in for them.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"
#include "utils/snapmgr.h"

#include "query/prune/prune.h"
#include "query/prune/expr_effects.h"
#include "query/prune/prune_estimate.h"
#include "query/prune/row_security.h"
#include "storage/zonemap/cluster_key.h"

#define SAMPLED_SEGMENTS 6

/* A column whose values are more scattered than this is not expected to prune. */
#define LEAST_LOCALITY 0.5

/* Kept in the RelOptInfo's fdw_private, which core leaves alone for a local table. */
typedef struct TableForecasts {
    MorselQueue agenda;
    List *done;
} TableForecasts;

typedef struct DoneForecast {
    List *quals;
    PruneEstimate forecast;
} DoneForecast;

typedef struct Forecaster {
    PlannerInfo *root;
    Relation rel;
    const MorselQueue *agenda;
    ZoneCache *view;
    Pruner *pruner;
    bool guessed;
} Forecaster;

/* A row's value from near the middle of the table; false if it is NULL or there is none. */
static bool sample_value(Forecaster *forecaster, AttrNumber column, Datum *value)
{
    const MorselQueue *agenda = forecaster->agenda;
    int place = agenda->header->count / 2;
    bool is_null = true;

    while (place >= 0 && agenda->entries[place].kind != ENTRY_SEGMENT)
        place--;
    if (place < 0)
        return false;

    const Entry *entry = &agenda->entries[place];
    Segment *segment = segment_open(forecaster->rel, entry);
    const Part *part = segment_find(segment, PART_CHUNK, column);

    if (part != NULL) {
        ChunkSource source = segment_source(segment, part);
        ChunkReader *reader = chunk_reader_create();

        chunk_open(reader, &source,
                   value_type_of(TupleDescAttr(forecaster->rel->rd_att, column - 1)),
                   (int)entry->rows);
        *value = chunk_fetch(reader, (int)entry->rows / 3, &is_null);
    }
    segment_close(segment);
    return !is_null;
}

static bool estimate_operand(Predicate *predicate, void *arg)
{
    Forecaster *forecaster = arg;
    Node *operand = (Node *)predicate->operand;
    bool compares =
        predicate->kind == PREDICATE_COMPARE || predicate->kind == PREDICATE_COMPARE_ARRAY;
    Datum sample = 0;

    if (!IsA(operand, Const) && (predicate->estimated || !expr_may_fail(forecaster->root, operand)))
        operand = estimate_expression_value(forecaster->root, operand);
    if (IsA(operand, Const)) {
        predicate_bind(predicate, ((Const *)operand)->constvalue, ((Const *)operand)->constisnull);
        return true;
    }
    forecaster->guessed = true;
    if (compares && sample_value(forecaster, predicate->column->column.attnum, &sample))
        zone_comparison_set_sample(&predicate->criterion, sample);
    else
        predicate->fixed = MAY_BE_ANYTHING;
    return true;
}

/* The share of their vectors that pruning leaves in the segments that it does not prove. */
static double sample_vectors(Forecaster *forecaster, const int *entries, const QualSet *proven,
                             int count)
{
    int samples = Min(count, SAMPLED_SEGMENTS);
    QualSet proven_in_vector[SEGMENT_MAX_VECTORS];
    double total = 0;
    double left = 0;

    for (int i = 0; i < samples; i++) {
        int pick = (int)((2 * i + 1) * (int64)count / (2 * (int64)samples));
        const Entry *entry = &forecaster->agenda->entries[entries[pick]];

        zone_cache_open(forecaster->view, entry);
        total += segment_vectors(entry);
        left +=
            pg_popcount64(pruner_test_vectors(forecaster->pruner, proven[pick], proven_in_vector));
    }
    return Max(left, 1) / total;
}

/* How much of a segment's reading its zone maps save. Deleted rows have to be taken off them. */
static double share_spared(const Entry *entry)
{
    if (entry->marks == 0 && entry->dead_rows == 0)
        return 1;
    return entry->dead_rows > entry->rows / 2 ? 0 : 0.8;
}

static void forecast_entries(Forecaster *forecaster, int quals, PruneEstimate *forecast)
{
    const MorselQueue *agenda = forecaster->agenda;
    int *partial = palloc(sizeof(int) * agenda->header->count);
    QualSet *proven = palloc(sizeof(QualSet) * agenda->header->count);
    int partial_count = 0;
    double partial_rows = 0;
    TableOptions options;

    options_get(forecaster->rel, &options);
    for (int i = 0; i < agenda->header->count; i++) {
        const Entry *entry = &agenda->entries[i];
        bool is_segment = entry->kind == ENTRY_SEGMENT;

        forecast->stored_rows += entry->rows;
        if (!pruner_admit(forecaster->pruner, agenda, i, &proven[partial_count]))
            continue;
        forecast->entries_read++;
        forecast->rows_read += entry->rows;
        if (!(entry->flags & ENTRY_SORTED) || entry->key_stamp != options.key_stamp)
            forecast->unsorted_rows += entry->rows;
        if (is_segment && pg_popcount64(proven[partial_count]) == quals) {
            forecast->proven_rows += entry->rows;
            forecast->whole_rows += entry->rows * share_spared(entry);
        } else if (is_segment && pruner_active(forecaster->pruner)) {
            partial[partial_count++] = i;
            partial_rows += entry->rows;
        }
    }
    if (partial_count > 0)
        forecast->rows_read -=
            partial_rows * (1 - sample_vectors(forecaster, partial, proven, partial_count));
    forecast->unsorted_rows = Min(forecast->unsorted_rows, forecast->rows_read);
    if (forecaster->guessed)
        forecast->whole_rows = forecast->proven_rows = 0;
}

/* From 0 to 1: how close together the rows lie that are close in a column. */
static double column_locality(const Forecaster *forecaster, const Var *column)
{
    TableOptions options;
    VariableStatData statistics;
    AttStatsSlot slot;
    double correlation = 0;

    options_get(forecaster->rel, &options);
    for (int k = 0; k < options.key_count; k++)
        if (options.key[k] == column->varattno)
            return 1;
    for (int b = 0; b < options.bloom_count; b++)
        if (options.bloom[b] == column->varattno)
            return 1;
    examine_variable(forecaster->root, (Node *)column, 0, &statistics);
    if (HeapTupleIsValid(statistics.statsTuple) &&
        get_attstatsslot(&slot, statistics.statsTuple, STATISTIC_KIND_CORRELATION, InvalidOid,
                         ATTSTATSSLOT_NUMBERS)) {
        correlation = slot.numbers[0];
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(statistics);
    return correlation * correlation;
}

/* The share of the table that pruning leaves, going by core's selectivities. */
static double share_by_statistics(const Forecaster *forecaster, Index varno, List *quals)
{
    List *local = NIL;
    double locality = 0;
    ListCell *cell;
    ListCell *column;

    foreach (cell, quals) {
        double least = pruner_uses(forecaster->pruner, foreach_current_index(cell)) ? 1 : 0;

        foreach (column, pull_var_clause(lfirst(cell), 0))
            if (lfirst_node(Var, column)->varno == (int)varno)
                least = Min(least, column_locality(forecaster, lfirst(column)));
        if (least >= LEAST_LOCALITY) {
            local = lappend(local, lfirst(cell));
            locality = Max(locality, least);
        }
    }
    return 1 - locality * (1 - clauselist_selectivity(forecaster->root, local, (int)varno,
                                                      JOIN_INNER, NULL));
}

static void forecast_by_statistics(Forecaster *forecaster, Index varno, List *quals,
                                   PruneEstimate *forecast)
{
    double share = share_by_statistics(forecaster, varno, quals);

    forecaster->pruner = pruner_create(forecaster->view, NIL, varno, NULL, NULL);
    forecast_entries(forecaster, list_length(quals), forecast);
    forecast->entries_read = ceil(forecast->entries_read * share);
    forecast->rows_read = Min(forecast->rows_read, forecast->rows_read * share + VECTOR_ROWS);
    forecast->unsorted_rows = Min(forecast->unsorted_rows, forecast->rows_read);
}

static void run_forecast(Forecaster *forecaster, RelOptInfo *rel, List *quals,
                         PruneEstimate *forecast)
{
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "append_delta forecast",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);

    forecaster->view = zone_cache_create(forecaster->rel);
    forecaster->pruner =
        pruner_create(forecaster->view, quals, rel->relid, estimate_operand, forecaster);
    forecast->entries = forecaster->agenda->header->count;
    if (row_security_hides_rows(forecaster->root, rel) ||
        row_security_hides_columns(forecaster->root, rel, quals))
        forecast_by_statistics(forecaster, rel->relid, quals, forecast);
    else
        forecast_entries(forecaster, list_length(quals), forecast);
    zone_cache_close(forecaster->view);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

const PruneEstimate *prune_estimate_table(PlannerInfo *root, RelOptInfo *rel, List *quals)
{
    TableForecasts *forecasts = rel->fdw_private;
    ListCell *cell;

    foreach (cell, forecasts ? forecasts->done : NIL)
        if (equal(((DoneForecast *)lfirst(cell))->quals, quals))
            return &((DoneForecast *)lfirst(cell))->forecast;

    MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(rel));
    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    DoneForecast *done = palloc0(sizeof(DoneForecast));

    if (forecasts == NULL) {
        Snapshot snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot();

        rel->fdw_private = forecasts = palloc0(sizeof(TableForecasts));
        morsel_queue_build(&forecasts->agenda, entry_snapshot_for_planner(table, snapshot));
    }
    done->quals = list_copy(quals);
    run_forecast(&(Forecaster){.root = root, .rel = table, .agenda = &forecasts->agenda}, rel,
                 quals, &done->forecast);
    forecasts->done = lappend(forecasts->done, done);
    table_close(table, NoLock);
    MemoryContextSwitchTo(previous);
    return &done->forecast;
}
