/*
 * Keeps a queue of the frame's rows that no later one beats, so its head is the extreme. A frame
 * that starts with its partition needs only that head.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/parsenodes.h"
#include "utils/datum.h"

#include "compute/vector/type_info.h"
#include "query/window/window_extreme.h"

typedef struct Contender {
    int64 row;
    SpoolValue value; /* a copy */
} Contender;

struct WindowExtreme {
    TypeInfo type;
    int sign;          /* of a comparison that the first value wins */
    bool earlier_wins; /* of two that are equal, as core's function for the type has it */
    bool start_moves;
    SpoolCursor *entering;
    MemoryContext context;

    int64 end; /* of the rows that have entered */
    Contender *queue;
    Size head;
    Size tail;
    Size capacity;
};

WindowExtreme *window_extreme_create(const WindowFunc *call, const WindowSpec *spec,
                                     WindowSpool *spool)
{
    WindowExtreme *extreme = palloc0(sizeof(WindowExtreme));
    const Var *argument = linitial(call->args);

    extreme->sign = type_info_for_ordering(&extreme->type, argument->vartype,
                                           window_extreme_order(call->winfnoid), call->inputcollid)
                        ? 1
                        : -1;
    extreme->earlier_wins = call->wintype == BPCHAROID;
    extreme->start_moves = !(spec->frame_options & FRAMEOPTION_START_UNBOUNDED_PRECEDING);
    extreme->entering = spool_cursor_create(spool, argument->varattno - 1);
    extreme->context = CurrentMemoryContext;
    extreme->queue = palloc(0);
    return extreme;
}

static inline bool is_by_reference(const WindowExtreme *extreme, SpoolValue value)
{
    return !extreme->type.by_value && value.scale == NO_SCALE;
}

static inline void release(const WindowExtreme *extreme, const Contender *contender)
{
    if (is_by_reference(extreme, contender->value))
        pfree(DatumGetPointer(contender->value.value));
}

static inline bool outlasts(WindowExtreme *extreme, SpoolValue earlier, SpoolValue later)
{
    DecimalBuffer buffers[2];
    int order = extreme->type.order == COMPARE_INTEGER ||
                        (earlier.scale == later.scale && later.scale != NO_SCALE)
                    ? integers_compare((int64)earlier.value, (int64)later.value)
                    : type_info_compare(&extreme->type, spool_value_datum(earlier, &buffers[0]),
                                        spool_value_datum(later, &buffers[1]));

    return order == 0 ? extreme->earlier_wins : (order > 0) == (extreme->sign > 0);
}

static pg_noinline void make_room(WindowExtreme *extreme)
{
    Size count = extreme->tail - extreme->head;

    memmove(extreme->queue, extreme->queue + extreme->head, count * sizeof(Contender));
    extreme->head = 0;
    extreme->tail = count;
    extreme->capacity = Max(extreme->capacity, 2 * count + 64);
    extreme->queue = repalloc_huge(extreme->queue, extreme->capacity * sizeof(Contender));
}

static inline void enter(WindowExtreme *extreme, int64 row, SpoolValue value)
{
    while (extreme->tail > extreme->head &&
           !outlasts(extreme, extreme->queue[extreme->tail - 1].value, value))
        release(extreme, &extreme->queue[--extreme->tail]);
    if (!extreme->start_moves && extreme->tail > extreme->head)
        return;
    if (extreme->tail == extreme->capacity)
        make_room(extreme);
    if (is_by_reference(extreme, value)) {
        MemoryContext caller = MemoryContextSwitchTo(extreme->context);

        value.value = datumCopy(value.value, false, extreme->type.length);
        MemoryContextSwitchTo(caller);
    }
    extreme->queue[extreme->tail++] = (Contender){row, value};
}

void window_extreme_compute(WindowExtreme *extreme, const WindowRows *rows, WindowResult *result)
{
    int64 shown = -1;

    if (rows->first == 0) {
        while (extreme->head < extreme->tail)
            release(extreme, &extreme->queue[extreme->head++]);
        extreme->end = 0;
    }
    for (int i = 0; i < rows->count; i++) {
        while (extreme->head < extreme->tail &&
               extreme->queue[extreme->head].row < rows->frame_start[i])
            release(extreme, &extreme->queue[extreme->head++]);
        for (extreme->end = Max(extreme->end, rows->frame_start[i]);
             extreme->end < rows->frame_end[i]; extreme->end++) {
            SpoolValue value = spool_cursor_get(extreme->entering, extreme->end);

            if (!value.is_null)
                enter(extreme, extreme->end, value);
        }

        Contender best = extreme->head < extreme->tail ? extreme->queue[extreme->head]
                                                       : (Contender){-1, WINDOW_NULL};

        if (best.row >= 0 && is_by_reference(extreme, best.value))
            best.value.value = best.row == shown
                                   ? result->values[i - 1]
                                   : datumCopy(best.value.value, false, extreme->type.length);
        shown = best.row;
        window_result_set(result, i, best.value);
    }
}
