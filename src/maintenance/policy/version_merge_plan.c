/* Every rewrite folds what it can. These rules start one for the sake of the fold alone. */
#include "postgres.h"

#include "maintenance/policy/version_merge_plan.h"
#include "table/write/row_seqno.h"

/* Readers sort the rows outside the largest run, so those may be at most one for so many in it. */
#define DUE_ONE_IN 4
#define IDLE_ONE_IN 32

/* A run of less than this part of a segment is always merged. */
#define SMALL_FRACTION 8

bool version_merge_plan_merges_all(const TableState *state, PassGoal goal)
{
    uint64 largest = 0;
    uint64 total = 0;

    if (state->options.merge_mode == MERGE_MODE_APPEND)
        return false;
    for (const Run *run = state->runs; run < state->runs + state->run_count; run++) {
        largest = Max(largest, run->movable ? run->live : 0);
        total += run->movable ? run->live : 0;
    }
    for (int i = 0; i < state->unclustered.count; i++)
        total += state->unclustered.pieces[i]->live;
    return total > largest &&
           (largest < (uint64)state->options.segment_rows / SMALL_FRACTION ||
            (total - largest) * (goal == GOAL_IDLE ? IDLE_ONE_IN : DUE_ONE_IN) >= largest);
}

/* The end of the pieces, from `first` on, of which each may share a key with the one before. */
static int chain_end(TableState *state, const Run *run, int first)
{
    int end = first + 1;

    while (end < run->count && cluster_key_compare(&state->order, &run->pieces[end]->range->low,
                                                   &run->pieces[end - 1]->range->high) <= 0)
        end++;
    return end;
}

typedef struct Search {
    TableState *state;
    PassGoal goal;
    uint64 generation_limit;
    uint64 horizon; /* 0 until it is needed */
} Search;

/* The worker waits until it can fold a segment entirely; optimize takes what it can get. */
static bool chain_is_due(Search *search, Piece *const *pieces, int count)
{
    bool optimal = search->goal == GOAL_OPTIMAL;
    bool due = false;

    for (int i = 0; i < count; i++) {
        const Entry *entry = pieces[i]->entry;

        if (!pieces[i]->movable)
            return false;
        if (entry->generation >= search->generation_limit ||
            !(table_state_has_history(search->state, entry) || (optimal && count > 1)))
            continue;
        if (!optimal && search->horizon == 0)
            search->horizon = row_seqno_horizon(search->state->rel);
        if (optimal || entry->last_sequence < search->horizon)
            due = true;
        else
            search->state->blocked = true;
    }
    return due;
}

static PolicySpan find_in_run(Search *search, const Run *run)
{
    PolicySpan group = {0, 0};
    uint64 bytes = 0;
    uint64 rows = 0;

    for (int first = 0, end; first < run->count; first = end) {
        end = chain_end(search->state, run, first);
        if (!chain_is_due(search, run->pieces + first, end - first)) {
            if (group.first < group.end)
                break;
            group = (PolicySpan){end, end};
            continue;
        }
        for (; group.end < end; group.end++) {
            bytes += run->pieces[group.end]->bytes;
            rows += run->pieces[group.end]->live;
        }
        if (table_state_task_is_full(search->state, bytes, rows, 1))
            break;
    }
    return group;
}

/* While there are several runs, what one keeps is mostly for the sake of another. */
const Run *version_merge_plan_find(TableState *state, PassGoal goal, uint64 generation_limit,
                                   PolicySpan *group)
{
    Search search = {state, goal, generation_limit, 0};

    if (state->options.merge_mode == MERGE_MODE_APPEND ||
        (state->run_count > 1 && goal != GOAL_OPTIMAL))
        return NULL;
    for (int r = 0; r < state->run_count; r++) {
        *group = find_in_run(&search, &state->runs[r]);
        if (group->first < group->end)
            return &state->runs[r];
    }
    return NULL;
}
