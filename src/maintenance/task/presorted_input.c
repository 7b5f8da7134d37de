/*
 * The inputs from one run are a stream. Each stream needs a reader, which may hold a whole segment
 * decoded, so only as many are made as memory allows: the oldest runs first, as they are largest.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "maintenance/task/presorted_input.h"

/* Streams may take one part in so many of the memory, or this much. */
#define STREAM_FRACTION 3
#define LEAST_STREAM_MEMORY ((Size)32 << 20)

/* What a reader takes for a column, besides its values. */
#define COLUMN_BYTES ((Size)128 << 10)

/* Being in a run proves nothing, as runs are edited outside transactions. */
static bool follows_in_order(TableState *state, const Piece *previous, const Piece *piece)
{
    KeyOrder *order = &state->order;

    if (!piece->sorted ||
        (piece->boundaries == 0 && !cluster_key_entry_is_sorted(order, piece->entry)))
        return false;

    int gap = previous ? cluster_key_compare(order, &piece->range->low, &previous->range->high) : 1;

    /* A merge mode sorts the rows of a key too, and a segment's flags say nothing of that. */
    if (state->options.merge_mode != MERGE_MODE_APPEND)
        return gap > 0 && (piece->entry->flags & ENTRY_UNIQUE_KEYS);
    return gap >= 0;
}

/* NIL if the run has no inputs, or they cannot be shown to be in order. */
static List *stream_of_run(TableState *state, Piece *const *inputs, int count, uint32 run,
                           Size *memory)
{
    const Piece *previous = NULL;
    List *stream = NIL;
    uint64 largest = 0;

    for (int i = 0; i < count; i++) {
        if (inputs[i]->run != run)
            continue;
        if (!follows_in_order(state, previous, inputs[i]))
            return NIL;

        uint64 raw_bytes = table_state_raw_bytes(state, inputs[i]);

        largest = Max(largest, raw_bytes);
        previous = inputs[i];
        stream = lappend_int(stream, i);
    }
    *memory = largest + RelationGetNumberOfAttributes(state->rel) * COLUMN_BYTES;
    return stream;
}

PresortedInput presorted_input_choose(TableState *state, Piece *const *inputs, int count)
{
    Size budget = Max((Size)maintenance_work_mem * 1024 / STREAM_FRACTION, LEAST_STREAM_MEMORY);
    bool *streamed = palloc0(sizeof(bool) * count);
    PresortedInput plan = {NIL, NIL, 0};

    for (int r = 0; r < state->run_count; r++) {
        Size memory;
        List *stream = stream_of_run(state, inputs, count, state->runs[r].id, &memory);

        if (stream == NIL || plan.memory + memory > budget)
            continue;
        plan.streams = lappend(plan.streams, stream);
        plan.memory += memory;
        for (int i = 0; i < list_length(stream); i++)
            streamed[list_nth_int(stream, i)] = true;
    }
    for (int i = 0; i < count; i++)
        if (!streamed[i])
            plan.others = lappend_int(plan.others, i);
    return plan;
}
