/*
 * Every segment is tested, but the vectors of only a few. An operand that is not known until the
 * query runs, such as a join's parameter, is replaced by a value taken from the column itself.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "scan/prune.h"
#include "scan/forecast.h"
#include "table/key.h"
#include "table/rowset.h"

#define SAMPLED_SEGMENTS 6

/* Kept in the RelOptInfo's fdw_private, which core leaves alone for a local table. */
typedef struct TableForecasts {
    Agenda agenda;
    List *done;
} TableForecasts;

typedef struct DoneForecast {
    List *quals;
    Forecast forecast;
} DoneForecast;

typedef struct Forecaster {
    PlannerInfo *root;
    Relation rel;
    const Agenda *agenda;
    ZoneView *view;
    Pruner *pruner;
    bool guessed;
} Forecaster;

/* A row's value from near the middle of the table; false if it is NULL or there is none. */
static bool sample_value(Forecaster *forecaster, AttrNumber column, Datum *value)
{
    const Agenda *agenda = forecaster->agenda;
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

static void estimate_operand(Predicate *predicate, void *arg)
{
    Forecaster *forecaster = arg;
    Node *operand = (Node *)predicate->operand;
    bool compares =
        predicate->kind == PREDICATE_COMPARE || predicate->kind == PREDICATE_COMPARE_ARRAY;
    Datum sample = 0;

    if (!IsA(operand, Const))
        operand = estimate_expression_value(forecaster->root, operand);
    if (IsA(operand, Const)) {
        predicate_bind(predicate, ((Const *)operand)->constvalue, ((Const *)operand)->constisnull);
        return;
    }
    forecaster->guessed = true;
    if (compares && sample_value(forecaster, predicate->column->column.attnum, &sample))
        criterion_set_sample(&predicate->criterion, sample);
    else
        predicate->fixed = MAY_BE_ANYTHING;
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

        zoneview_open(forecaster->view, entry);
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

static void forecast_entries(Forecaster *forecaster, int quals, Forecast *forecast)
{
    const Agenda *agenda = forecaster->agenda;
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

static void run_forecast(Forecaster *forecaster, Index varno, List *quals, Forecast *forecast)
{
    MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "append_delta forecast",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);

    forecaster->view = zoneview_create(forecaster->rel);
    forecaster->pruner =
        pruner_create(forecaster->view, quals, varno, estimate_operand, forecaster);
    forecast->entries = forecaster->agenda->header->count;
    forecast_entries(forecaster, list_length(quals), forecast);
    zoneview_close(forecaster->view);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

const Forecast *forecast_table(PlannerInfo *root, RelOptInfo *rel, List *quals)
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
        agenda_build(&forecasts->agenda, layout_glance(table, snapshot));
    }
    done->quals = list_copy(quals);
    run_forecast(&(Forecaster){.root = root, .rel = table, .agenda = &forecasts->agenda},
                 rel->relid, quals, &done->forecast);
    forecasts->done = lappend(forecasts->done, done);
    table_close(table, NoLock);
    MemoryContextSwitchTo(previous);
    return &done->forecast;
}
