/*
 * Nothing records when a row was deleted. Instead the metapage has the time at which the last
 * erasing pass began, and the next is due half of compact_within later. That leaves the other half
 * for the work, and rewrites a segment under steady deletes no more than twice in the interval.
 *
 * While that time is set, every free page is blank: reclaim.c wipes the pages that it frees, or
 * else clears the time.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "maintenance/task/erase.h"
#include "storage/page/meta.h"
#include "storage/page/wipe.h"

/* While other transactions hold the work up, the table is visited so many times in the interval. */
#define LOOKS_WHEN_BLOCKED 8

#define LONG_AGO 1

static TimestampTz next_erasure(const TableState *state)
{
    Meta meta = {0};

    meta_read(state->rel, &meta);

    /* The clock may have been set back. */
    return Min((TimestampTz)meta.counters[COUNTER_ERASED_AT], GetCurrentTimestamp()) +
           state->options.compact_within / 2;
}

/* In a merge mode, any row outside a single run may void another. */
static bool may_hold_deleted_rows(const TableState *state)
{
    if (state->options.merge_mode != MERGE_MODE_APPEND &&
        state->run_count + state->unclustered.count > 1)
        return true;
    for (const Piece *piece = state->pieces; piece < state->pieces + state->visible->count; piece++)
        if (piece->entry->kind == ENTRY_SEGMENT && piece->movable &&
            (piece->live < piece->entry->rows || table_state_has_history(state, piece->entry)))
            return true;
    return false;
}

bool erase_begin(Erasure *erasure, const TableState *state)
{
    if (erasure->decided || state->options.compact_within == 0)
        return false;
    erasure->decided = true;

    TimestampTz now = GetCurrentTimestamp();

    if (next_erasure(state) <= now && may_hold_deleted_rows(state))
        erasure->began = now;
    return erasure->began != 0;
}

TimestampTz erase_finish(const Erasure *erasure, const TableState *state, bool blocked,
                         void (*poll)(void))
{
    int64 within = state->options.compact_within;
    Meta meta;

    if (within == 0 || !meta_read(state->rel, &meta))
        return DT_NOEND;
    if (meta.counters[COUNTER_ERASED_AT] == 0) {
        wipe_free_pages(state->rel, poll);
        meta_set(state->rel, COUNTER_ERASED_AT, LONG_AGO);
    }
    if (erasure->began != 0)
        meta_set(state->rel, COUNTER_ERASED_AT, erasure->began);

    TimestampTz due = may_hold_deleted_rows(state) ? next_erasure(state) : DT_NOEND;

    return blocked ? Min(due, GetCurrentTimestamp() + within / LOOKS_WHEN_BLOCKED) : due;
}
