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
#include "scan/survey.h"
#include "table/key.h"
#include "table/rowset.h"

#define SAMPLED_SEGMENTS 6

/* Kept in the RelOptInfo's fdw_private, which core leaves alone for a local table. */
typedef struct TableSurveys {
    Agenda agenda;
    List *done;
} TableSurveys;

typedef struct DoneSurvey {
    List *quals;
    Survey survey;
} DoneSurvey;

typedef struct Surveyor {
    PlannerInfo *root;
    Relation rel;
    const Agenda *agenda;
    ZoneView *view;
    Pruner *pruner;
    bool guessed;
} Surveyor;

/* A row's value from near the middle of the table; false if it is NULL or there is none. */
static bool sample_value(Surveyor *surveyor, AttrNumber column, Datum *value)
{
    const Agenda *agenda = surveyor->agenda;
    int place = agenda->header->count / 2;
    bool is_null = true;

    while (place >= 0 && agenda->entries[place].kind != ENTRY_SEGMENT)
        place--;
    if (place < 0)
        return false;

    const Entry *entry = &agenda->entries[place];
    Segment *segment = segment_open(surveyor->rel, entry);
    const Part *part = segment_find(segment, PART_CHUNK, column);

    if (part != NULL) {
        ChunkSource source = segment_source(segment, part);
        ChunkReader *reader = chunk_reader_create();

        chunk_open(reader, &source, value_type_of(TupleDescAttr(surveyor->rel->rd_att, column - 1)),
                   (int)entry->rows);
        *value = chunk_fetch(reader, (int)entry->rows / 3, &is_null);
    }
    segment_close(segment);
    return !is_null;
}

static void estimate_operand(Predicate *predicate, void *arg)
{
    Surveyor *surveyor = arg;
    Node *operand = (Node *)predicate->operand;
    bool compares =
        predicate->kind == PREDICATE_COMPARE || predicate->kind == PREDICATE_COMPARE_ARRAY;
    Datum sample = 0;

    if (!IsA(operand, Const))
        operand = estimate_expression_value(surveyor->root, operand);
    if (IsA(operand, Const)) {
        predicate_bind(predicate, ((Const *)operand)->constvalue, ((Const *)operand)->constisnull);
        return;
    }
    surveyor->guessed = true;
    if (compares && sample_value(surveyor, predicate->column->column.attnum, &sample))
        comparison_set_sample(&predicate->comparison, sample);
    else
        predicate->fixed = MAY_BE_ANYTHING;
}

/* The share of their vectors that pruning leaves in the segments that it does not prove. */
static double sample_vectors(Surveyor *surveyor, const int *entries, const QualSet *proven,
                             int count)
{
    int samples = Min(count, SAMPLED_SEGMENTS);
    QualSet proven_in_vector[SEGMENT_MAX_VECTORS];
    double total = 0;
    double left = 0;

    for (int i = 0; i < samples; i++) {
        int pick = (int)((2 * i + 1) * (int64)count / (2 * (int64)samples));
        const Entry *entry = &surveyor->agenda->entries[entries[pick]];

        zoneview_open(surveyor->view, entry);
        total += segment_vectors(entry);
        left +=
            pg_popcount64(pruner_test_vectors(surveyor->pruner, proven[pick], proven_in_vector));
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

static void survey_entries(Surveyor *surveyor, int quals, Survey *survey)
{
    const Agenda *agenda = surveyor->agenda;
    int *partial = palloc(sizeof(int) * agenda->header->count);
    QualSet *proven = palloc(sizeof(QualSet) * agenda->header->count);
    int partial_count = 0;
    double partial_rows = 0;
    TableOptions options;

    options_get(surveyor->rel, &options);
    for (int i = 0; i < agenda->header->count; i++) {
        const Entry *entry = &agenda->entries[i];
        bool is_segment = entry->kind == ENTRY_SEGMENT;

        survey->stored_rows += entry->rows;
        if (!pruner_admit(surveyor->pruner, agenda, i, &proven[partial_count]))
            continue;
        survey->entries_read++;
        survey->rows_read += entry->rows;
        if (!(entry->flags & ENTRY_SORTED) || entry->key_stamp != options.key_stamp)
            survey->unsorted_rows += entry->rows;
        if (is_segment && pg_popcount64(proven[partial_count]) == quals) {
            survey->proven_rows += entry->rows;
            survey->whole_rows += entry->rows * share_spared(entry);
        } else if (is_segment && pruner_active(surveyor->pruner)) {
            partial[partial_count++] = i;
            partial_rows += entry->rows;
        }
    }
    if (partial_count > 0)
        survey->rows_read -=
            partial_rows * (1 - sample_vectors(surveyor, partial, proven, partial_count));
    survey->unsorted_rows = Min(survey->unsorted_rows, survey->rows_read);
    if (surveyor->guessed)
        survey->whole_rows = survey->proven_rows = 0;
}

static void run_survey(Surveyor *surveyor, Index varno, List *quals, Survey *survey)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta survey", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);

    surveyor->view = zoneview_create(surveyor->rel);
    surveyor->pruner = pruner_create(surveyor->view, quals, varno, estimate_operand, surveyor);
    survey->entries = surveyor->agenda->header->count;
    survey_entries(surveyor, list_length(quals), survey);
    zoneview_close(surveyor->view);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

const Survey *survey_table(PlannerInfo *root, RelOptInfo *rel, List *quals)
{
    TableSurveys *surveys = rel->fdw_private;
    ListCell *cell;

    foreach (cell, surveys ? surveys->done : NIL)
        if (equal(((DoneSurvey *)lfirst(cell))->quals, quals))
            return &((DoneSurvey *)lfirst(cell))->survey;

    MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(rel));
    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    DoneSurvey *done = palloc0(sizeof(DoneSurvey));

    if (surveys == NULL) {
        Snapshot snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot();

        rel->fdw_private = surveys = palloc0(sizeof(TableSurveys));
        agenda_build(&surveys->agenda, layout_glance(table, snapshot));
    }
    done->quals = list_copy(quals);
    run_survey(&(Surveyor){.root = root, .rel = table, .agenda = &surveys->agenda}, rel->relid,
               quals, &done->survey);
    surveys->done = lappend(surveys->done, done);
    table_close(table, NoLock);
    MemoryContextSwitchTo(previous);
    return &done->survey;
}
