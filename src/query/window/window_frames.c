/* Each bound of a frame moves forward through its partition, so none is ever searched for. */
#include "postgres.h"

#include "nodes/parsenodes.h"

#include "query/window/window_frames.h"

typedef enum BoundKind {
    BOUND_PARTITION,
    BOUND_PEERS,
    BOUND_ROWS,
    BOUND_GROUPS,
    BOUND_RANGE
} BoundKind;

typedef struct FrameBound {
    BoundKind kind;
    bool is_end;
    bool precedes;
    int64 distance; /* in rows or groups: negative if it precedes */
    Datum offset;
    FmgrInfo in_range;

    /* Where it has got to, for groups and ranges */
    SpoolCursor *cursor;
    int64 row;
    int64 group;
} FrameBound;

struct WindowFrames {
    const WindowSpec *spec;
    bool wants_frames;
    SpoolCursor *partition_flags;
    SpoolCursor *peer_flags;
    SpoolCursor *current; /* of the key, for a range */
    FrameBound bounds[2];
    WindowRows rows;
};

/* Further than any partition reaches, and still safe to add to a row's number. */
#define FARTHEST (INT64CONST(1) << 60)

static FrameBound make_bound(const WindowSpec *spec, WindowSpool *spool, int flag_column,
                             bool is_end)
{
    int options = spec->frame_options;
    const Const *offset = is_end ? spec->end_offset : spec->start_offset;
    FrameBound bound = {.is_end = is_end,
                        .precedes = options & (is_end ? FRAMEOPTION_END_OFFSET_PRECEDING
                                                      : FRAMEOPTION_START_OFFSET_PRECEDING)};

    if (options &
        (is_end ? FRAMEOPTION_END_UNBOUNDED_FOLLOWING : FRAMEOPTION_START_UNBOUNDED_PRECEDING)) {
        bound.kind = BOUND_PARTITION;
    } else if (!offset) {
        bound.kind = options & FRAMEOPTION_ROWS ? BOUND_ROWS : BOUND_PEERS;
    } else if (options & FRAMEOPTION_RANGE) {
        bound.kind = BOUND_RANGE;
        bound.offset = offset->constvalue;
        bound.cursor = spool_cursor_create(spool, llast_node(Var, spec->keys)->varattno - 1);
        fmgr_info(is_end ? spec->end_in_range : spec->start_in_range, &bound.in_range);
    } else {
        bound.kind = options & FRAMEOPTION_ROWS ? BOUND_ROWS : BOUND_GROUPS;
        bound.distance =
            Min(DatumGetInt64(offset->constvalue), FARTHEST) * (bound.precedes ? -1 : 1);
        bound.cursor = spool_cursor_create(spool, flag_column);
    }
    return bound;
}

WindowFrames *window_frames_create(const WindowSpec *spec, WindowSpool *spool, int flag_column,
                                   bool wants_frames)
{
    WindowFrames *frames = palloc(sizeof(WindowFrames));

    frames->spec = spec;
    frames->wants_frames = wants_frames;
    frames->partition_flags = spool_cursor_create(spool, flag_column);
    frames->peer_flags = spool_cursor_create(spool, flag_column);
    for (int i = 0; i < 2; i++) {
        frames->bounds[i] = make_bound(spec, spool, flag_column, i == 1);
        if (frames->bounds[i].kind == BOUND_RANGE)
            frames->current = spool_cursor_create(spool, frames->bounds[i].cursor->column);
    }
    window_frames_reset(frames);
    return frames;
}

void window_frames_reset(WindowFrames *frames)
{
    frames->rows.first = frames->rows.count = 0;
}

static void find_partitions(WindowFrames *frames, int count)
{
    WindowRows *rows = &frames->rows;
    int last = rows->count - 1;
    int64 partition_start = last >= 0 ? rows->partition_start[last] : 0;
    int64 partition_end = last >= 0 ? rows->partition_end[last] : 0;
    int64 peers_start = last >= 0 ? rows->peers_start[last] : 0;
    int64 peers_end = last >= 0 ? rows->peers_end[last] : 0;
    int64 number = last >= 0 ? rows->peers_number[last] : 0;

    rows->first += rows->count;
    rows->count = count;
    for (int i = 0; i < count; i++) {
        int64 row = rows->first + i;

        if (row == partition_end) {
            partition_start = row;
            partition_end =
                spool_cursor_find_flag(frames->partition_flags, row + 1, STARTS_PARTITION);
            number = -1;
        }
        if (row == peers_end) {
            peers_start = row;
            peers_end = spool_cursor_find_flag(frames->peer_flags, row + 1, STARTS_PEERS);
            number++;
        }
        rows->partition_start[i] = partition_start;
        rows->partition_end[i] = partition_end;
        rows->peers_start[i] = peers_start;
        rows->peers_end[i] = peers_end;
        rows->peers_number[i] = number;
    }
}

/* Whether a row lies before a bound of the current row's range. NULLs are a range of their own. */
static bool lies_before(const WindowSpec *spec, FrameBound *bound, SpoolValue key,
                        SpoolValue current)
{
    DecimalBuffer buffers[2];

    if (key.is_null && current.is_null)
        return bound->is_end;
    if (key.is_null || current.is_null)
        return key.is_null == spec->range_nulls_first;

    bool is_within = DatumGetBool(FunctionCall5Coll(
        &bound->in_range, spec->range_collation, spool_value_datum(key, &buffers[0]),
        spool_value_datum(current, &buffers[1]), bound->offset,
        BoolGetDatum(bound->precedes == spec->range_ascends),
        BoolGetDatum(bound->is_end == spec->range_ascends)));

    return is_within == bound->is_end;
}

static int64 advance_bound(WindowFrames *frames, FrameBound *bound, int i)
{
    const WindowRows *rows = &frames->rows;
    int64 row = rows->first + i;
    int64 end = rows->partition_end[i];

    if (row == rows->partition_start[i]) {
        bound->row = row;
        bound->group = 0;
    }
    if (row != rows->peers_start[i])
        return bound->row;
    if (bound->kind == BOUND_GROUPS) {
        for (; bound->row < end &&
               bound->group < rows->peers_number[i] + bound->distance + bound->is_end;
             bound->group++)
            bound->row = spool_cursor_find_flag(bound->cursor, bound->row + 1, STARTS_PEERS);
        return bound->row;
    }

    SpoolValue current = spool_cursor_get(frames->current, row);

    while (bound->row < end &&
           lies_before(frames->spec, bound, spool_cursor_get(bound->cursor, bound->row), current))
        bound->row++;
    return bound->row;
}

static void find_bounds(WindowFrames *frames, FrameBound *bound, int64 *restrict out)
{
    const WindowRows *rows = &frames->rows;
    int64 shift = rows->first + bound->distance + bound->is_end;

    if (bound->kind == BOUND_PARTITION)
        memcpy(out, bound->is_end ? rows->partition_end : rows->partition_start,
               rows->count * sizeof(int64));
    if (bound->kind == BOUND_PEERS)
        memcpy(out, bound->is_end ? rows->peers_end : rows->peers_start,
               rows->count * sizeof(int64));
    for (int i = 0; bound->kind == BOUND_ROWS && i < rows->count; i++)
        out[i] = Min(Max(i + shift, rows->partition_start[i]), rows->partition_end[i]);
    for (int i = 0; bound->kind >= BOUND_GROUPS && i < rows->count; i++)
        out[i] = advance_bound(frames, bound, i);
}

const WindowRows *window_frames_next(WindowFrames *frames, int count)
{
    WindowRows *rows = &frames->rows;

    find_partitions(frames, count);
    if (!frames->wants_frames)
        return rows;
    find_bounds(frames, &frames->bounds[0], rows->frame_start);
    find_bounds(frames, &frames->bounds[1], rows->frame_end);
    for (int i = 0; i < count; i++)
        rows->frame_end[i] = Max(rows->frame_end[i], rows->frame_start[i]);
    return rows;
}
