/*
 * The *target* is the size that the file would have with no free page. Blobs that reach past it are
 * copied into the free pages before it, last first. Once their old copies have been reclaimed, the
 * file is truncated.
 *
 * A blob that lies across the target may find too little room before it, since its own pages are in
 * the way. It is then lifted past the target whole, and comes down in the next round.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "maintenance/task/history.h"
#include "maintenance/task/shrink.h"
#include "storage/segment/relocate.h"
#include "table/read/visibility.h"
#include "table/vacuum/truncate_file.h"

/* A quiet table may keep one free page for so many in use, and a few more. */
#define SPARE_ONE_IN 10
#define SPARE_PAGES 2

/* One that is being written will need room for a second copy of its data, and keeps more. */
#define BUSY_SPARE_TIMES 3
#define BUSY_SPARE_PAGES 1024

/* The target leaves one page in so many to longer headers, and to holes too short to use. */
#define SLACK_ONE_IN 64

/* Writers can take the room that a round has made, so a pass does not try for ever. */
#define MOST_ROUNDS 4

#define LOCK_ATTEMPTS 4

/* A blob that can move, and the blocks from its lowest to its highest. */
typedef struct Placed {
    const Entry *entry;
    BlockSpan span;
} Placed;

static bool has_too_much_room(uint64 size, uint64 used, PassGoal goal)
{
    return size > used + (goal == GOAL_DUE ? used * BUSY_SPARE_TIMES + BUSY_SPARE_PAGES
                                           : used / SPARE_ONE_IN + SPARE_PAGES);
}

bool shrink_is_due(Relation rel, PassGoal goal)
{
    return compat_vacuum_truncates(rel) &&
           has_too_much_room(RelationGetNumberOfBlocks(rel), space_used(rel), goal);
}

static bool is_on_its_way_out(const Entry *entry)
{
    return entry->state == ENTRY_DOOMED ||
           (entry->state < ENTRY_DOOMED &&
            (xid_state(entry->xmin) == XID_ABORTED || xid_state(entry->xmax) == XID_COMMITTED));
}

/* An entry that its writer may still store whole must stay as it is. */
static bool has_movable_blob(const Entry *entry)
{
    return (entry->kind == ENTRY_SEGMENT || entry->kind == ENTRY_SUMMARY ||
            entry->kind == ENTRY_CURVE) &&
           entry->state == ENTRY_SEALED && !OidIsValid(entry->base) &&
           xid_state(entry->xmin) == XID_COMMITTED && xid_state(entry->xmax) == XID_ABORTED;
}

static int compare_last_first(const void *left, const void *right)
{
    return space_compare_numbers(&((const Placed *)right)->span.end,
                                 &((const Placed *)left)->span.end);
}

static Placed *list_blobs_past(Relation rel, const Entry *entries, int entry_count,
                               BlockNumber target, int *count)
{
    Placed *blobs = palloc_extended(entry_count * sizeof(Placed), MCXT_ALLOC_HUGE);

    *count = 0;
    for (const Entry *entry = entries; entry < entries + entry_count; entry++) {
        CHECK_FOR_INTERRUPTS();
        if (!has_movable_blob(entry))
            continue;
        blobs[*count] = (Placed){entry, blob_span(rel, entry)};
        *count += blobs[*count].span.end > target;
    }
    qsort(blobs, *count, sizeof(Placed), compare_last_first);
    return blobs;
}

/* Returns whether it moved any. */
static bool relocate_blobs(Relation rel, const char *trigger, bool may_lift, void (*poll)(void))
{
    int entry_count;
    int count;
    Entry *entries = directory_list_unordered(rel, &entry_count);
    BlockNumber used = space_used(rel);
    BlockNumber target = used + used / SLACK_ONE_IN + 1;
    Placed *blobs = list_blobs_past(rel, entries, entry_count, target, &count);
    uint64 rows = 0;
    bool moved = false;

    /* The pages of retired entries will be free soon, and the target lower. */
    for (int i = 0; i < entry_count; i++)
        may_lift &= !is_on_its_way_out(&entries[i]);
    if (count == 0)
        return false;
    history_begin(RelationGetRelid(rel), "relocate", trigger, DEPTH_UNKNOWN);
    progress_start(RelationGetRelid(rel), "relocate");
    progress_phase("copying", 0);

    Entry vacated = relocate_begin(rel);

    for (const Placed *blob = blobs; blob < blobs + count; blob++) {
        bool lifts = may_lift && blob->span.start < target &&
                     has_too_much_room(blob->span.end, used, GOAL_IDLE);

        if (relocate_blob(rel, &vacated, blob->entry, (BlockSpan){0, target}, poll) ||
            (lifts && relocate_blob(rel, &vacated, blob->entry,
                                    (BlockSpan){target, InvalidBlockNumber}, poll))) {
            moved = true;
            rows += blob->entry->rows;
            progress_advance(blob->entry->rows);
        }
    }
    if (moved)
        history_finish(rows, DEPTH_UNKNOWN);
    else
        directory_remove(rel, vacated.slot);
    progress_end();
    return moved;
}

/* Returns whether the file got shorter. */
static bool cut_end(Shrink *shrink, Relation rel, const char *trigger)
{
    BlockNumber size = RelationGetNumberOfBlocks(rel);
    BlockNumber end = space_end(rel);

    /* While something that is yet to be reclaimed holds the end, a small gain can wait for it. */
    if (has_too_much_room(end, space_used(rel), GOAL_IDLE) &&
        !has_too_much_room(size, end, GOAL_IDLE) && !relocate_needs_lock(rel, end - 1))
        return false;
    shrink->blocked = !truncate_file(rel, LOCK_ATTEMPTS);
    if (RelationGetNumberOfBlocks(rel) >= size)
        return false;
    history_begin(RelationGetRelid(rel), "truncate", trigger, DEPTH_UNKNOWN);
    history_finish(0, DEPTH_UNKNOWN);
    return true;
}

bool shrink_step(Shrink *shrink, Relation rel, PassGoal goal, const char *trigger,
                 void (*poll)(void))
{
    if (!shrink_is_due(rel, shrink->begun ? GOAL_IDLE : goal))
        return false;
    shrink->begun = true;
    if (shrink->rounds < MOST_ROUNDS &&
        relocate_blobs(rel, trigger, shrink->rounds < MOST_ROUNDS - 1, poll)) {
        shrink->rounds++;
        return true;
    }
    shrink->rounds = MOST_ROUNDS;
    return cut_end(shrink, rel, trigger);
}
