/* Every rewrite folds what it can. These rules start one for the sake of the fold alone. */
#include "postgres.h"

#include "maintenance/policy/version_merge_plan.h"
#include "table/write/row_seqno.h"

/* Readers sort the rows outside the largest run, so those may be at most one for so many in it. */
#define DUE_ONE_IN 4
#define IDLE_ONE_IN 32

/* A run of less than this part of a segment is always merged. */
#define SMALL_FRACTION 8

bool version_merge_plan_merges_all(const TableState *survey, PassGoal goal)
{
    uint64 largest = 0;
    uint64 total = 0;

    if (survey->options.merge_mode == MERGE_MODE_APPEND)
        return false;
    for (const Run *run = survey->runs; run < survey->runs + survey->run_count; run++) {
        largest = Max(largest, run->movable ? run->live : 0);
        total += run->movable ? run->live : 0;
    }
    for (int i = 0; i < survey->loose.count; i++)
        total += survey->loose.pieces[i]->live;
    return total > largest &&
           (largest < (uint64)survey->options.segment_rows / SMALL_FRACTION ||
            (total - largest) * (goal == GOAL_IDLE ? IDLE_ONE_IN : DUE_ONE_IN) >= largest);
}

/* The end of the pieces, from `first` on, of which each may share a key with the one before. */
static int chain_end(TableState *survey, const Run *run, int first)
{
    int end = first + 1;

    while (end < run->count && cluster_key_compare(&survey->order, &run->pieces[end]->range->low,
                                                   &run->pieces[end - 1]->range->high) <= 0)
        end++;
    return end;
}

typedef struct Search {
    TableState *survey;
    PassGoal goal;
    uint64 fence;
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
        if (entry->generation >= search->fence ||
            !(table_state_has_history(search->survey, entry) || (optimal && count > 1)))
            continue;
        if (!optimal && search->horizon == 0)
            search->horizon = row_seqno_horizon(search->survey->rel);
        if (optimal || entry->last_sequence < search->horizon)
            due = true;
        else
            search->survey->blocked = true;
    }
    return due;
}

static PolicySpan find_in_run(Search *search, const Run *run)
{
    PolicySpan group = {0, 0};
    uint64 bytes = 0;
    uint64 rows = 0;

    for (int first = 0, end; first < run->count; first = end) {
        end = chain_end(search->survey, run, first);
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
        if (table_state_task_is_full(search->survey, bytes, rows, 1))
            break;
    }
    return group;
}

/* While there are several runs, what one keeps is mostly for the sake of another. */
const Run *version_merge_plan_find(TableState *survey, PassGoal goal, uint64 fence,
                                   PolicySpan *group)
{
    Search search = {survey, goal, fence, 0};

    if (survey->options.merge_mode == MERGE_MODE_APPEND ||
        (survey->run_count > 1 && goal != GOAL_OPTIMAL))
        return NULL;
    for (int r = 0; r < survey->run_count; r++) {
        *group = find_in_run(&search, &survey->runs[r]);
        if (group->first < group->end)
            return &survey->runs[r];
    }
    return NULL;
}
