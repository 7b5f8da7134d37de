/*
 * A step sorts the pieces that take part by their lowest keys, and parts them into groups that do
 * not overlap each other. A group that is sorted already is adopted into the target run by editing
 * its entries. The first of the others are rewritten, up to a task's share of input.
 *
 * If that share ends inside a group, new segments that reach above the lowest key left out
 * cannot join the target. They form an overflow run, which takes part in the next steps. So
 * unsorted input of any size is first sorted into runs, a task each, and those are then merged
 * range by range. After every step the target is a sorted run, and no key is covered more deeply
 * than before.
 *
 * A feed adds runs during a long merge. To leave room for those under the threshold, the merge then
 * has two stages: the newest runs, which are small, become one before the others join them.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "maintenance/task/recluster.h"
#include "storage/page/meta.h"
#include "maintenance/policy/arrays.h"

/* The rows that arrive during a recluster are kept in this many runs, until it has ended. */
#define ARRIVAL_RUNS 3

/* A merge of more tasks than this is long. */
#define FEW_TASKS 4

struct Recluster {
    MemoryContext context;
    uint32 target;
    uint32 boundaries;               /* 0 unless the table has a curve */
    CurveBoundaries *new_boundaries; /* the same, from when they are made until the first step */
    uint64 credit;
    List *runs;         /* their numbers, the target's too */
    List *second_stage; /* older runs that take no part yet */
    int unclustered_count;
    uint64 *unclustered; /* their generations, ascending */
};

/* The pieces that take part, by their lowest keys. */
typedef struct Participants {
    TableState *state;
    Piece **pieces;
    int count;
} Participants;

static int compare_generations(const void *left, const void *right)
{
    return compare_numbers(*(const uint64 *)left, *(const uint64 *)right);
}

static void add_run(Recluster *recluster, uint32 run)
{
    MemoryContext previous = MemoryContextSwitchTo(recluster->context);

    recluster->runs = lappend_oid(recluster->runs, run);
    MemoryContextSwitchTo(previous);
}

static bool takes_part(const Recluster *recluster, const Piece *piece)
{
    if (piece->run != 0)
        return list_member_oid(recluster->runs, piece->run);
    return bsearch(&piece->entry->generation, recluster->unclustered, recluster->unclustered_count,
                   sizeof(uint64), compare_generations) != NULL;
}

/* Keeps the boundaries of the oldest run, or else of the table's newest, while the rows fit. */
static uint32 choose_boundaries(Recluster *recluster, TableState *state, const ReclusterPlan *plan,
                                void (*poll)(void))
{
    const Entry **entries = palloc(sizeof(Entry *) * state->visible->count);
    int count = 0;

    for (int i = 0; i < state->visible->count; i++)
        if (takes_part(recluster, &state->pieces[i]))
            entries[count++] = state->pieces[i].entry;

    CurveBoundaries *sampled =
        curve_boundaries_sample(state->rel, &state->options, entries, count, poll);

    if (state->run_count > 0) {
        const Run *model = plan->runs ? linitial(plan->runs) : &state->runs[state->run_count - 1];
        CurveBoundaries *old = curve_boundaries_load(state->rel, &state->options, state->visible,
                                                     model->pieces[0]->boundaries);

        if (old != NULL && !curve_boundaries_has_drifted(old, sampled))
            return curve_boundaries_id(old);
    }
    curve_boundaries_store(state->rel, sampled);
    recluster->new_boundaries = sampled;
    return curve_boundaries_id(sampled);
}

/* How many of the plan's runs, from the oldest on, wait for a second stage. */
static int count_second_stage(const TableState *state, const ReclusterPlan *plan)
{
    int count = list_length(plan->runs);
    int others = state->run_count - count;
    int room = state->options.overlap_threshold - ARRIVAL_RUNS - others - 1;
    uint64 bytes = 0;
    uint64 rows = 0;
    ListCell *cell;

    if (!state->is_fed || state->options.curve != CURVE_LINEAR || room < 1 || count < room + 2)
        return 0;
    foreach (cell, plan->runs) {
        const Run *run = lfirst(cell);

        rows += run->live;
        for (int i = 0; i < run->count; i++)
            bytes += run->pieces[i]->bytes;
    }
    return table_state_task_is_full(state, bytes / FEW_TASKS, rows / FEW_TASKS, count) ? room : 0;
}

static bool begin_second_stage(Recluster *recluster)
{
    ListCell *cell;

    if (recluster->second_stage == NIL)
        return false;
    foreach (cell, recluster->second_stage)
        add_run(recluster, lfirst_oid(cell));
    recluster->target = linitial_oid(recluster->second_stage);
    recluster->second_stage = NIL;
    return true;
}

Recluster *recluster_begin(TableState *state, const ReclusterPlan *plan, MemoryContext parent,
                           void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(parent, "append_delta recluster", ALLOCSET_SMALL_SIZES);
    Recluster *recluster = MemoryContextAllocZero(context, sizeof(Recluster));
    int waiting = count_second_stage(state, plan);
    const Run *oldest = plan->runs ? list_nth(plan->runs, waiting) : NULL;
    ListCell *cell;

    recluster->context = context;
    recluster->credit = plan->credit;
    recluster->unclustered =
        MemoryContextAlloc(context, sizeof(uint64) * list_length(plan->unclustered));
    foreach (cell, plan->unclustered)
        recluster->unclustered[recluster->unclustered_count++] =
            ((Piece *)lfirst(cell))->entry->generation;
    qsort(recluster->unclustered, recluster->unclustered_count, sizeof(uint64),
          compare_generations);
    foreach (cell, plan->runs) {
        if (foreach_current_index(cell) == waiting) {
            recluster->second_stage = recluster->runs;
            recluster->runs = NIL;
        }
        add_run(recluster, ((Run *)lfirst(cell))->id);
    }

    if (state->options.curve != CURVE_LINEAR)
        recluster->boundaries = choose_boundaries(recluster, state, plan, poll);

    /* The oldest run is the largest, and those of its pieces that stay then need no edit. */
    if (oldest != NULL && oldest->pieces[0]->boundaries == recluster->boundaries) {
        recluster->target = oldest->id;
    } else {
        recluster->target = (uint32)meta_advance(state->rel, COUNTER_RUN, 1);
        add_run(recluster, recluster->target);
    }
    return recluster;
}

void recluster_end(Recluster *recluster)
{
    MemoryContextDelete(recluster->context);
}

bool recluster_plan_arrivals(const Recluster *recluster, TableState *state, ReclusterPlan *plan)
{
    List *runs = NIL;

    *plan = (ReclusterPlan){.task = "recluster"};
    for (int i = 0; i < state->unclustered.count; i++) {
        Piece *piece = state->unclustered.pieces[i];

        if (piece->movable && !takes_part(recluster, piece))
            plan->unclustered = lappend(plan->unclustered, piece);
    }
    for (Run *run = state->runs; run < state->runs + state->run_count; run++)
        if (run->movable && run->id > recluster->target && !takes_part(recluster, run->pieces[0]))
            runs = lappend(runs, run);
    recluster_plan_add_runs(plan, runs, ARRIVAL_RUNS);
    return plan->unclustered != NIL;
}

/* False if a run's piece cannot move, as then nothing may be added around it. */
static bool find_participants(const Recluster *recluster, TableState *state,
                              Participants *participants)
{
    *participants = (Participants){state, palloc(sizeof(Piece *) * state->visible->count), 0};
    for (Piece *piece = state->pieces; piece < state->pieces + state->visible->count; piece++) {
        if (!takes_part(recluster, piece))
            continue;
        if (!piece->movable && piece->run != 0)
            return false;
        if (!piece->movable)
            continue;
        if (piece->boundaries != recluster->boundaries) {
            piece->sorted = false;
            piece->range = &cluster_key_range_unbounded;
        }
        recluster_plan_bound_tail(state, piece);
        participants->pieces[participants->count++] = piece;
    }
    table_state_sort_pieces(state, participants->pieces, participants->count);
    return true;
}

/* Pieces of one run can seem to overlap, where their bounds are not known in full. */
static bool group_is_sorted(const Participants *participants, int first, int end)
{
    uint32 run = participants->pieces[first]->run;

    for (int i = first; i < end; i++)
        if (!participants->pieces[i]->sorted || participants->pieces[i]->run != run)
            return false;
    return run != 0 || end - first == 1;
}

static void adopt(const Recluster *recluster, Relation rel, const Piece *piece)
{
    if (piece->run == recluster->target)
        return;

    EntryEdit edit;
    Entry *entry = directory_edit(rel, piece->entry->slot, &edit);

    entry->run = recluster->target;
    entry->credit = recluster->credit;
    directory_save(&edit);
}

/* Adopts every group that is sorted, and returns the first neighbouring ones that are not. */
static PolicySpan adopt_sorted(const Recluster *recluster, const Participants *participants,
                               bool *more)
{
    PolicySpan unsorted = {0, 0};

    *more = false;
    for (int first = 0, end; first < participants->count; first = end) {
        end = table_state_overlap_end(participants->state, participants->pieces,
                                      participants->count, first);
        if (group_is_sorted(participants, first, end))
            for (int i = first; i < end; i++)
                adopt(recluster, participants->state->rel, participants->pieces[i]);
        else if (unsorted.first == unsorted.end)
            unsorted = (PolicySpan){first, end};
        else if (unsorted.end == first)
            unsorted.end = end;
        else
            *more = true;
    }
    return unsorted;
}

/* How many of the pieces one task takes. A small remainder is not left to another. */
static int task_share(const Recluster *recluster, TableState *state, Piece *const *pieces,
                      int count)
{
    uint64 bytes = 0;
    uint64 rows = 0;
    int share = 0;
    int runs = 0;

    /* With no telling where a sorted piece lies, what overflows would be taken again and again. */
    for (int i = 0; i < count; i++)
        if (pieces[i]->sorted && !cluster_key_range_is_whole(&state->order, pieces[i]->range))
            return count;

    for (const Run *run = state->runs; run < state->runs + state->run_count; run++)
        runs += takes_part(recluster, run->pieces[0]);
    while (share < count && !table_state_task_is_full(state, bytes, rows, Max(runs, 1))) {
        bytes += pieces[share]->bytes;
        rows += pieces[share++]->live;
    }
    return count - share <= share / 4 ? count : share;
}

bool recluster_step(Recluster *recluster, TableState *state, bool whole, void (*poll)(void),
                    uint64 *rows)
{
    Participants participants;
    bool more;
    CurveBoundaries *boundaries = recluster->new_boundaries;

    recluster->new_boundaries = NULL;
    if (boundaries == NULL && recluster->boundaries != 0)
        boundaries = curve_boundaries_load(state->rel, &state->options, state->visible,
                                           recluster->boundaries);
    if ((boundaries == NULL && recluster->boundaries != 0) ||
        !find_participants(recluster, state, &participants))
        return false;

    PolicySpan span = adopt_sorted(recluster, &participants, &more);
    int count = span.end - span.first;
    Rewrite rewrite = {.state = state,
                       .inputs = participants.pieces + span.first,
                       .count = count,
                       .boundaries = boundaries,
                       .run = recluster->target,
                       .credit = recluster->credit};

    if (count == 0)
        return begin_second_stage(recluster);
    if (!whole)
        rewrite.count = task_share(recluster, state, rewrite.inputs, count);
    if (rewrite.count < count)
        rewrite.limit = &rewrite.inputs[rewrite.count]->range->low;

    *rows += rewrite_pieces(&rewrite, poll);
    if (rewrite.overflow_run != 0)
        add_run(recluster, rewrite.overflow_run);
    return more || rewrite.count < count || begin_second_stage(recluster);
}
