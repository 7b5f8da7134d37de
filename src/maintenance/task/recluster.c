/*
 * A step sorts the pieces that take part by their lowest keys, and parts them into clumps that do
 * not overlap each other. A clump that is sorted already is adopted into the target run by editing
 * its entries. The first of the others are rewritten, up to a task's share of input.
 *
 * If that share ends inside a clump, new segments that reach above the lowest key left out cannot
 * join the target. They form an overflow run, which takes part in the next steps. So unsorted input
 * of any size is first sorted into runs, a task each, and those are then merged range by range.
 * After every step the target is a sorted run, and no key is covered more deeply than before.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "maintenance/task/recluster.h"
#include "storage/page/meta.h"
#include "maintenance/policy/arrays.h"

struct Recluster {
    MemoryContext context;
    uint32 target;
    uint32 grid;               /* 0 unless the table has a curve */
    CurveBoundaries *new_grid; /* the same, from when it is made until the first step */
    uint64 credit;
    List *runs; /* their numbers, the target's too */
    int loose_count;
    uint64 *loose; /* their generations, ascending */
};

/* The pieces that take part, by their lowest keys. */
typedef struct Members {
    TableState *survey;
    Piece **pieces;
    int count;
} Members;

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
    return bsearch(&piece->entry->generation, recluster->loose, recluster->loose_count,
                   sizeof(uint64), compare_generations) != NULL;
}

/* Keeps the grid of the oldest run, or else that of the table's newest, while the rows fit it. */
static uint32 choose_grid(Recluster *recluster, TableState *survey, const ReclusterPlan *plan,
                          void (*poll)(void))
{
    const Entry **entries = palloc(sizeof(Entry *) * survey->layout->count);
    int count = 0;

    for (int i = 0; i < survey->layout->count; i++)
        if (takes_part(recluster, &survey->pieces[i]))
            entries[count++] = survey->pieces[i].entry;

    CurveBoundaries *sampled =
        curve_boundaries_sample(survey->rel, &survey->options, entries, count, poll);

    if (survey->run_count > 0) {
        const Run *model = plan->runs ? linitial(plan->runs) : &survey->runs[survey->run_count - 1];
        CurveBoundaries *old = curve_boundaries_load(survey->rel, &survey->options, survey->layout,
                                                     model->pieces[0]->grid);

        if (old != NULL && !curve_boundaries_has_drifted(old, sampled))
            return curve_boundaries_id(old);
    }
    curve_boundaries_store(survey->rel, sampled);
    recluster->new_grid = sampled;
    return curve_boundaries_id(sampled);
}

Recluster *recluster_begin(TableState *survey, const ReclusterPlan *plan, MemoryContext parent,
                           void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(parent, "append_delta recluster", ALLOCSET_SMALL_SIZES);
    Recluster *recluster = MemoryContextAllocZero(context, sizeof(Recluster));
    const Run *oldest = plan->runs ? linitial(plan->runs) : NULL;
    ListCell *cell;

    recluster->context = context;
    recluster->credit = plan->credit;
    recluster->loose = MemoryContextAlloc(context, sizeof(uint64) * list_length(plan->loose));
    foreach (cell, plan->loose)
        recluster->loose[recluster->loose_count++] = ((Piece *)lfirst(cell))->entry->generation;
    qsort(recluster->loose, recluster->loose_count, sizeof(uint64), compare_generations);
    foreach (cell, plan->runs)
        add_run(recluster, ((Run *)lfirst(cell))->id);

    if (survey->options.curve != CURVE_LINEAR)
        recluster->grid = choose_grid(recluster, survey, plan, poll);

    /* The oldest run is the largest, and those of its pieces that stay then need no edit. */
    if (oldest != NULL && oldest->pieces[0]->grid == recluster->grid) {
        recluster->target = oldest->id;
    } else {
        recluster->target = (uint32)meta_advance(survey->rel, COUNTER_RUN, 1);
        add_run(recluster, recluster->target);
    }
    return recluster;
}

void recluster_end(Recluster *recluster)
{
    MemoryContextDelete(recluster->context);
}

/* False if a run's piece cannot move, as then nothing may be added around it. */
static bool find_members(const Recluster *recluster, TableState *survey, Members *members)
{
    *members = (Members){survey, palloc(sizeof(Piece *) * survey->layout->count), 0};
    for (Piece *piece = survey->pieces; piece < survey->pieces + survey->layout->count; piece++) {
        if (!takes_part(recluster, piece))
            continue;
        if (!piece->movable && piece->run != 0)
            return false;
        if (!piece->movable)
            continue;
        if (piece->grid != recluster->grid) {
            piece->sorted = false;
            piece->range = &cluster_key_range_unbounded;
        }
        recluster_plan_bound_tail(survey, piece);
        members->pieces[members->count++] = piece;
    }
    table_state_sort_pieces(survey, members->pieces, members->count);
    return true;
}

/* Pieces of one run can seem to overlap, where their bounds are not known in full. */
static bool clump_is_sorted(const Members *members, int first, int end)
{
    uint32 run = members->pieces[first]->run;

    for (int i = first; i < end; i++)
        if (!members->pieces[i]->sorted || members->pieces[i]->run != run)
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

/* Adopts every clump that is sorted, and returns the first neighbouring ones that are not. */
static PolicySpan adopt_sorted(const Recluster *recluster, const Members *members, bool *more)
{
    PolicySpan unsorted = {0, 0};

    *more = false;
    for (int first = 0, end; first < members->count; first = end) {
        end = table_state_clump_end(members->survey, members->pieces, members->count, first);
        if (clump_is_sorted(members, first, end))
            for (int i = first; i < end; i++)
                adopt(recluster, members->survey->rel, members->pieces[i]);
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
static int task_share(const Recluster *recluster, TableState *survey, Piece *const *pieces,
                      int count)
{
    uint64 bytes = 0;
    uint64 rows = 0;
    int share = 0;

    /* With no telling where a sorted piece lies, what overflows would be taken again and again. */
    for (int i = 0; i < count; i++)
        if (pieces[i]->sorted && !cluster_key_range_is_whole(&survey->order, pieces[i]->range))
            return count;

    while (share < count &&
           !table_state_task_is_full(survey, bytes, rows, list_length(recluster->runs))) {
        bytes += pieces[share]->bytes;
        rows += pieces[share++]->live;
    }
    return count - share <= share / 4 ? count : share;
}

bool recluster_step(Recluster *recluster, TableState *survey, bool whole, void (*poll)(void),
                    uint64 *rows)
{
    Members members;
    bool more;
    CurveBoundaries *grid = recluster->new_grid;

    recluster->new_grid = NULL;
    if (grid == NULL && recluster->grid != 0)
        grid =
            curve_boundaries_load(survey->rel, &survey->options, survey->layout, recluster->grid);
    if ((grid == NULL && recluster->grid != 0) || !find_members(recluster, survey, &members))
        return false;

    PolicySpan span = adopt_sorted(recluster, &members, &more);
    int count = span.end - span.first;
    Rewrite rewrite = {.survey = survey,
                       .inputs = members.pieces + span.first,
                       .count = count,
                       .grid = grid,
                       .run = recluster->target,
                       .credit = recluster->credit};

    if (count == 0)
        return false;
    if (!whole)
        rewrite.count = task_share(recluster, survey, rewrite.inputs, count);
    if (rewrite.count < count)
        rewrite.limit = &rewrite.inputs[rewrite.count]->range->low;

    *rows += rewrite_pieces(&rewrite, poll);
    if (rewrite.overflow_run != 0)
        add_run(recluster, rewrite.overflow_run);
    return more || rewrite.count < count;
}
