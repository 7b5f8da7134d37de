/*
 * Loose pieces that need rewriting, and those where the overlap is too deep, form a batch. The
 * policy says which runs it is merged with, so that no more remain than the threshold allows.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "maintenance/policy/recluster_plan.h"
#include "table/read/entry_reader.h"
#include "maintenance/policy/overlap_depth.h"

/* In measuring depth, the batch stands as the run that it will become. */
#define BATCH_RUN PG_UINT32_MAX

static List *movable_runs(TableState *survey)
{
    List *runs = NIL;

    for (int r = 0; r < survey->run_count; r++)
        if (survey->runs[r].movable)
            runs = lappend(runs, &survey->runs[r]);
    return runs;
}

bool recluster_plan_everything(TableState *survey, ReclusterPlan *plan)
{
    *plan = (ReclusterPlan){.task = "recluster", .runs = movable_runs(survey)};
    for (int i = 0; i < survey->loose.count; i++)
        if (survey->loose.pieces[i]->movable)
            plan->loose = lappend(plan->loose, survey->loose.pieces[i]);
    return plan->loose != NIL || list_length(plan->runs) > 1;
}

static void extend_by_vector(TableState *survey, EntryReader *reader, const Selection *rows,
                             KeyRange *range, bool is_first)
{
    int count = survey->order.count;
    Datum *values = palloc(sizeof(Datum) * count * rows->count);
    bool *nulls = palloc(sizeof(bool) * count * rows->count);
    DecimalBuffer *decimals = palloc(sizeof(DecimalBuffer) * count * rows->count);
    Column columns[MAX_KEY_COLUMNS];
    KeyRange found;

    for (int k = 0, at = 0; k < count; k++) {
        const Vector *vector = entry_reader_column(reader, survey->options.key[k], NULL);

        columns[k] = (Column){.rows = rows->count, .values = &values[at], .nulls = &nulls[at]};
        for (int i = 0; i < rows->count; i++, at++) {
            nulls[at] = vector_is_null(vector, selection_row(rows, i));
            values[at] =
                nulls[at] ? 0 : vector_datum(vector, selection_row(rows, i), &decimals[at]);
        }
    }
    cluster_key_range_of_rows(&survey->order, columns, rows->count, &found);
    if (is_first)
        *range = found;
    else
        cluster_key_range_extend(&survey->order, range, &found);
    pfree(values);
    pfree(nulls);
    pfree(decimals);
}

void recluster_plan_bound_tail(TableState *survey, Piece *piece)
{
    if (piece->entry->kind != ENTRY_TAIL || piece->range->low.count > 0 ||
        survey->options.curve != CURVE_LINEAR)
        return;

    EntryReader *reader = entry_reader_create(survey->rel, SnapshotSelf);
    KeyRange *range = palloc(sizeof(KeyRange));

    entry_reader_open(reader, piece->entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);

        if (rows.count > 0) {
            extend_by_vector(survey, reader, &rows, range, piece->range != range);
            piece->range = range;
        }
    }
    entry_reader_destroy(reader);
}

/* By layout index: the loose pieces that are to be rewritten whatever the depth. */
static bool *choose_batch(TableState *survey, PassGoal goal, ReclusterPlan *plan)
{
    bool *in_batch = palloc0(sizeof(bool) * survey->layout->count);
    PolicySpan group = {0, 0};

    while (group = table_state_next_group(&survey->loose, group.end, goal),
           group.first < group.end) {
        for (int i = group.first; i < group.end; i++) {
            Piece *piece = survey->loose.pieces[i];

            in_batch[piece - survey->pieces] = true;
            plan->loose = lappend(plan->loose, piece);
            recluster_plan_bound_tail(survey, piece);
        }
        plan->task =
            table_state_name_task(survey->loose.pieces + group.first, group.end - group.first);
    }
    return in_batch;
}

/* The stretches as they will be once the batch is a run, without those too new to move. */
static Stretch *future_stretches(TableState *survey, const bool *in_batch, int *count)
{
    const BucketMap *map = survey->map;
    Stretch *stretches = palloc(sizeof(Stretch) * survey->layout->count);

    *count = 0;
    for (int i = 0; i < map->stretch_count; i++) {
        Stretch stretch = map->stretches[i];
        ptrdiff_t index = stretch.segment ? stretch.segment - survey->layout->entries : -1;

        if (index >= 0 && in_batch[index])
            stretch.run = BATCH_RUN;
        if (index < 0 || survey->pieces[index].movable)
            stretches[(*count)++] = stretch;
    }
    for (int i = 0; i < survey->layout->count; i++) {
        const Piece *piece = &survey->pieces[i];

        if (!in_batch[i] || piece->entry->kind != ENTRY_TAIL || piece->live == 0)
            continue;

        KeyRange *ranges = palloc(sizeof(KeyRange) * map->axis_count);

        for (int axis = 0; axis < map->axis_count; axis++)
            ranges[axis] = *piece->range;
        stretches[(*count)++] = (Stretch){.run = BATCH_RUN, .ranges = ranges};
    }
    return stretches;
}

static void add_deep_pieces(TableState *survey, bool *in_batch, ReclusterPlan *plan)
{
    int count;
    Stretch *stretches = future_stretches(survey, in_batch, &count);

    for (int axis = 0; axis < survey->map->axis_count; axis++) {
        int *depths = overlap_depth_maxima(
            overlap_depth_profile(&survey->map->axes[axis], axis, stretches, count), count);

        for (int i = 0; i < count; i++) {
            if (stretches[i].run != 0 || depths[i] <= survey->options.overlap_threshold)
                continue;

            ptrdiff_t index = stretches[i].segment - survey->layout->entries;

            if (!in_batch[index])
                plan->loose = lappend(plan->loose, &survey->pieces[index]);
            in_batch[index] = true;
            plan->task = "recluster";
        }
    }
}

static KeyRange run_range(TableState *survey, const Run *run)
{
    KeyRange range = *run->pieces[0]->range;

    for (int i = 1; i < run->count; i++)
        cluster_key_range_extend(&survey->order, &range, run->pieces[i]->range);
    return range;
}

/*
 * Two runs of which one ends before the other begins become one without a row moving. When no such
 * pair is left, all runs share a key, and their number is the depth that they add up to.
 */
static bool plan_join(TableState *survey, List *runs, ReclusterPlan *plan)
{
    int count = list_length(runs);
    KeyRange *ranges = palloc(sizeof(KeyRange) * count);

    for (int newer = 0; newer < count && survey->options.curve == CURVE_LINEAR; newer++) {
        ranges[newer] = run_range(survey, list_nth(runs, newer));
        for (int older = 0; older < newer; older++) {
            Run *a = list_nth(runs, older);
            Run *b = list_nth(runs, newer);

            if (cluster_key_compare(&survey->order, &ranges[older].high, &ranges[newer].low) <= 0 ||
                cluster_key_compare(&survey->order, &ranges[newer].high, &ranges[older].low) <= 0) {
                *plan = (ReclusterPlan){"join runs", list_make2(a, b), NIL, a->credit};
                return true;
            }
        }
    }
    return false;
}

bool recluster_plan_due(TableState *survey, PassGoal goal, ReclusterPlan *plan)
{
    List *runs = movable_runs(survey);
    int count = list_length(runs);

    if (plan_join(survey, runs, plan))
        return true;
    *plan = (ReclusterPlan){0};
    add_deep_pieces(survey, choose_batch(survey, goal, plan), plan);
    if (plan->loose == NIL && count <= survey->options.overlap_threshold)
        return false;

    PolicyRun *sizes = palloc(sizeof(PolicyRun) * count);

    for (int r = 0; r < count; r++) {
        const Run *run = list_nth(runs, r);

        sizes[r] = (PolicyRun){run->live, run->credit};
    }

    PolicyMerge merge = policy_merge_runs(sizes, count, survey->options.overlap_threshold);

    plan->runs = list_copy_tail(runs, merge.first);
    plan->credit = merge.credit;
    if (plan->runs != NIL)
        plan->task = "recluster";
    return true;
}

bool recluster_plan_small_runs(TableState *survey, ReclusterPlan *plan)
{
    PolicyItem *items = palloc(sizeof(PolicyItem) * survey->run_count);

    for (int r = 0; r < survey->run_count; r++) {
        const Run *run = &survey->runs[r];
        bool small = run->count == 1 && run->pieces[0]->state == POLICY_SMALL;

        items[r] = (PolicyItem){run->live, small ? POLICY_SMALL : POLICY_KEEP};
    }

    PolicySpan group =
        policy_next_group(items, survey->run_count, 0, table_state_merge_ratio(GOAL_IDLE));

    *plan = (ReclusterPlan){.task = "merge"};
    for (int r = group.first; r < group.end; r++) {
        plan->runs = lappend(plan->runs, &survey->runs[r]);
        plan->credit += survey->runs[r].credit;
    }
    return plan->runs != NIL;
}
