/*
 * Unclustered pieces that need rewriting, and those where the overlap is too deep, form a batch.
 * The policy says which runs it is merged with, so that no more remain than the threshold allows.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "maintenance/policy/recluster_plan.h"
#include "table/read/entry_reader.h"
#include "maintenance/policy/overlap_depth.h"

/* In measuring depth, the batch stands as the run that it will become. */
#define BATCH_RUN PG_UINT32_MAX

/*
 * A quiet table's run is merged with newer rows if it has at most this many times as many, divided
 * by overlap_threshold. A threshold above it asks for few rewrites, and gets none for being quiet.
 */
#define QUIET_MERGE_RATIO 64

static List *movable_runs(TableState *state)
{
    List *runs = NIL;

    for (int r = 0; r < state->run_count; r++)
        if (state->runs[r].movable)
            runs = lappend(runs, &state->runs[r]);
    return runs;
}

bool recluster_plan_everything(TableState *state, ReclusterPlan *plan)
{
    *plan = (ReclusterPlan){.task = "recluster", .runs = movable_runs(state)};
    for (int i = 0; i < state->unclustered.count; i++)
        if (state->unclustered.pieces[i]->movable)
            plan->unclustered = lappend(plan->unclustered, state->unclustered.pieces[i]);
    return plan->unclustered != NIL || list_length(plan->runs) > 1;
}

static void extend_by_vector(TableState *state, EntryReader *reader, const Selection *rows,
                             KeyRange *range, bool is_first)
{
    int count = state->order.count;
    Datum *values = palloc(sizeof(Datum) * count * rows->count);
    bool *nulls = palloc(sizeof(bool) * count * rows->count);
    DecimalBuffer *decimals = palloc(sizeof(DecimalBuffer) * count * rows->count);
    Column columns[MAX_KEY_COLUMNS];
    KeyRange found;

    for (int k = 0, at = 0; k < count; k++) {
        const Vector *vector = entry_reader_column(reader, state->options.key[k], NULL);

        columns[k] = (Column){.rows = rows->count, .values = &values[at], .nulls = &nulls[at]};
        for (int i = 0; i < rows->count; i++, at++) {
            nulls[at] = vector_is_null(vector, selection_row(rows, i));
            values[at] =
                nulls[at] ? 0 : vector_datum(vector, selection_row(rows, i), &decimals[at]);
        }
    }
    cluster_key_range_of_rows(&state->order, columns, rows->count, &found);
    if (is_first)
        *range = found;
    else
        cluster_key_range_extend(&state->order, range, &found);
    pfree(values);
    pfree(nulls);
    pfree(decimals);
}

void recluster_plan_bound_tail(TableState *state, Piece *piece)
{
    if (piece->entry->kind != ENTRY_TAIL || piece->range->low.count > 0 ||
        state->options.curve != CURVE_LINEAR)
        return;

    EntryReader *reader = entry_reader_create(state->rel, SnapshotSelf);
    KeyRange *range = palloc(sizeof(KeyRange));

    entry_reader_open(reader, piece->entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);

        if (rows.count > 0) {
            extend_by_vector(state, reader, &rows, range, piece->range != range);
            piece->range = range;
        }
    }
    entry_reader_destroy(reader);
}

/* By entry snapshot index: the unclustered pieces that are to be rewritten whatever the depth. */
static bool *choose_batch(TableState *state, PassGoal goal, ReclusterPlan *plan)
{
    bool *in_batch = palloc0(sizeof(bool) * state->visible->count);
    PolicySpan group = {0, 0};

    while (group = table_state_next_group(&state->unclustered, group.end, goal),
           group.first < group.end) {
        for (int i = group.first; i < group.end; i++) {
            Piece *piece = state->unclustered.pieces[i];

            in_batch[piece - state->pieces] = true;
            plan->unclustered = lappend(plan->unclustered, piece);
            recluster_plan_bound_tail(state, piece);
        }
        plan->task =
            table_state_name_task(state->unclustered.pieces + group.first, group.end - group.first);
    }
    return in_batch;
}

/* The intervals as they will be once the batch is a run, without those too new to move. */
static KeyInterval *future_intervals(TableState *state, const bool *in_batch, int *count)
{
    const BucketMap *map = state->map;
    KeyInterval *intervals = palloc(sizeof(KeyInterval) * state->visible->count);

    *count = 0;
    for (int i = 0; i < map->interval_count; i++) {
        KeyInterval interval = map->intervals[i];
        ptrdiff_t index = interval.segment ? interval.segment - state->visible->entries : -1;

        if (index >= 0 && in_batch[index])
            interval.run = BATCH_RUN;
        if (index < 0 || state->pieces[index].movable)
            intervals[(*count)++] = interval;
    }
    for (int i = 0; i < state->visible->count; i++) {
        const Piece *piece = &state->pieces[i];

        if (!in_batch[i] || piece->entry->kind != ENTRY_TAIL || piece->live == 0)
            continue;

        KeyRange *ranges = palloc(sizeof(KeyRange) * map->axis_count);

        for (int axis = 0; axis < map->axis_count; axis++)
            ranges[axis] = *piece->range;
        intervals[(*count)++] = (KeyInterval){.run = BATCH_RUN, .ranges = ranges};
    }
    return intervals;
}

static void add_deep_pieces(TableState *state, bool *in_batch, ReclusterPlan *plan)
{
    int count;
    KeyInterval *intervals = future_intervals(state, in_batch, &count);

    for (int axis = 0; axis < state->map->axis_count; axis++) {
        int *depths = overlap_depth_maxima(
            overlap_depth_profile(&state->map->axes[axis], axis, intervals, count), count);

        for (int i = 0; i < count; i++) {
            if (intervals[i].run != 0 || depths[i] <= state->options.overlap_threshold)
                continue;

            ptrdiff_t index = intervals[i].segment - state->visible->entries;

            if (!in_batch[index])
                plan->unclustered = lappend(plan->unclustered, &state->pieces[index]);
            in_batch[index] = true;
            plan->task = "recluster";
        }
    }
}

static KeyRange run_range(TableState *state, const Run *run)
{
    KeyRange range = *run->pieces[0]->range;

    for (int i = 1; i < run->count; i++)
        cluster_key_range_extend(&state->order, &range, run->pieces[i]->range);
    return range;
}

/*
 * Two runs of which one ends before the other begins become one without a row moving. When no such
 * pair is left, all runs share a key, and their number is the depth that they add up to.
 */
static bool plan_join(TableState *state, List *runs, ReclusterPlan *plan)
{
    int count = list_length(runs);
    KeyRange *ranges = palloc(sizeof(KeyRange) * count);

    for (int newer = 0; newer < count && state->options.curve == CURVE_LINEAR; newer++) {
        ranges[newer] = run_range(state, list_nth(runs, newer));
        for (int older = 0; older < newer; older++) {
            Run *a = list_nth(runs, older);
            Run *b = list_nth(runs, newer);

            if (cluster_key_compare(&state->order, &ranges[older].high, &ranges[newer].low) <= 0 ||
                cluster_key_compare(&state->order, &ranges[newer].high, &ranges[older].low) <= 0) {
                *plan = (ReclusterPlan){"join runs", list_make2(a, b), NIL, a->credit};
                return true;
            }
        }
    }
    return false;
}

static PolicyRun *measure_runs(const List *runs)
{
    PolicyRun *sizes = palloc(sizeof(PolicyRun) * list_length(runs));

    for (int r = 0; r < list_length(runs); r++) {
        const Run *run = list_nth(runs, r);

        sizes[r] = (PolicyRun){run->live, run->credit};
    }
    return sizes;
}

void recluster_plan_add_runs(ReclusterPlan *plan, List *runs, int limit)
{
    PolicyMerge merge = policy_merge_runs(measure_runs(runs), list_length(runs), limit);

    plan->runs = list_copy_tail(runs, merge.first);
    plan->credit = merge.credit;
    if (plan->runs != NIL)
        plan->task = "recluster";
}

bool recluster_plan_due(TableState *state, PassGoal goal, ReclusterPlan *plan)
{
    List *runs = movable_runs(state);
    int count = list_length(runs);

    if (plan_join(state, runs, plan))
        return true;
    *plan = (ReclusterPlan){0};
    add_deep_pieces(state, choose_batch(state, goal, plan), plan);
    if (plan->unclustered == NIL && count <= state->options.overlap_threshold)
        return false;
    recluster_plan_add_runs(plan, runs, state->options.overlap_threshold);
    return true;
}

/* Runs that are too small to be stored well. */
static bool plan_small_runs(TableState *state, ReclusterPlan *plan)
{
    PolicyItem *items = palloc(sizeof(PolicyItem) * state->run_count);

    for (int r = 0; r < state->run_count; r++) {
        const Run *run = &state->runs[r];
        bool small = run->count == 1 && run->pieces[0]->state == POLICY_SMALL;

        items[r] = (PolicyItem){run->live, small ? POLICY_SMALL : POLICY_KEEP};
    }

    PolicySpan group =
        policy_next_group(items, state->run_count, 0, table_state_merge_ratio(GOAL_IDLE));

    *plan = (ReclusterPlan){.task = "merge"};
    for (int r = group.first; r < group.end; r++) {
        plan->runs = lappend(plan->runs, &state->runs[r]);
        plan->credit += state->runs[r].credit;
    }
    return plan->runs != NIL;
}

/* Rewriting what clones share would store it twice. */
static bool is_shared(const Run *run)
{
    for (int i = 0; i < run->count; i++)
        if (OidIsValid(run->pieces[i]->entry->base))
            return true;
    return false;
}

bool recluster_plan_quiet(TableState *state, ReclusterPlan *plan)
{
    int ratio = QUIET_MERGE_RATIO / state->options.overlap_threshold;
    List *runs = NIL;
    uint64 batch = 0;
    ListCell *cell;

    if (state->options.key_count == 0 || ratio == 0)
        return plan_small_runs(state, plan);

    *plan = (ReclusterPlan){.task = "recluster"};
    for (int i = 0; i < state->unclustered.count; i++) {
        Piece *piece = state->unclustered.pieces[i];

        if (piece->movable && !OidIsValid(piece->entry->base)) {
            plan->unclustered = lappend(plan->unclustered, piece);
            batch += piece->live;
        }
    }
    foreach (cell, movable_runs(state))
        if (!is_shared(lfirst(cell)))
            runs = lappend(runs, lfirst(cell));
    plan->runs = list_copy_tail(
        runs, policy_merge_quiet_runs(measure_runs(runs), list_length(runs), batch, ratio));
    foreach (cell, plan->runs)
        plan->credit += ((Run *)lfirst(cell))->credit;
    return plan->unclustered != NIL || plan->runs != NIL || plan_small_runs(state, plan);
}
