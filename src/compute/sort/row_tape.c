/* A frame is stored as a FrameHeader and then its rows. A frame of no rows ends the tape. */
#include "postgres.h"

#include "compute/sort/row_tape.h"

typedef struct FrameHeader {
    uint32 length;
    uint32 previous_length;
} FrameHeader;

struct TapeCursor {
    MemoryContext context;
    LogicalTape *tape; /* at the end of `frame` */
    RowFrame frame;
    int count;
    int row; /* -1 before the frame's first */
    uint16 offsets[FRAME_BYTES / MAXIMUM_ALIGNOF];
};

void row_frame_reserve(RowFrame *frame, Size length, MemoryContext context)
{
    if (length <= frame->capacity)
        return;
    if (frame->bytes != NULL)
        pfree(frame->bytes);
    frame->capacity = Max(length, FRAME_BYTES);
    frame->bytes = MemoryContextAllocHuge(context, frame->capacity);
}

static void write_frame(LogicalTape *tape, RowFrame *frame, const char *bytes, Size length)
{
    FrameHeader header = {(uint32)length, (uint32)frame->previous_length};

    LogicalTapeWrite(tape, &header, sizeof(header));
    LogicalTapeWrite(tape, unconstify(char *, bytes), length);
    frame->previous_length = length;
    frame->length = 0;
}

void row_tape_write(LogicalTape *tape, RowFrame *frame, const char *row)
{
    Size length = packed_length(row);

    if (frame->length > 0 && frame->length + length > FRAME_BYTES)
        write_frame(tape, frame, frame->bytes, frame->length);
    if (length > FRAME_BYTES) {
        write_frame(tape, frame, row, length);
    } else {
        memcpy(frame->bytes + frame->length, row, length);
        frame->length += length;
    }
}

void row_tape_end(LogicalTape *tape, RowFrame *frame)
{
    if (frame->length > 0)
        write_frame(tape, frame, frame->bytes, frame->length);
    write_frame(tape, frame, frame->bytes, 0);
}

static void require_whole(bool is_whole)
{
    if (!is_whole)
        ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
                        errmsg("unexpected end of the temporary file of a sort")));
}

bool row_tape_read(LogicalTape *tape, RowFrame *frame, MemoryContext context)
{
    FrameHeader header;

    require_whole(LogicalTapeRead(tape, &header, sizeof(header)) == sizeof(header));
    frame->length = header.length;
    frame->previous_length = header.previous_length;
    if (frame->length == 0)
        return false;
    row_frame_reserve(frame, frame->length, context);
    require_whole(LogicalTapeRead(tape, frame->bytes, frame->length) == frame->length);
    return true;
}

static void load_frame(TapeCursor *cursor)
{
    RowFrame *frame = &cursor->frame;

    row_tape_read(cursor->tape, frame, cursor->context);
    cursor->row = -1;
    cursor->count = 0;
    for (Size offset = 0; offset < frame->length; offset += packed_length(frame->bytes + offset))
        cursor->offsets[cursor->count++] = (uint16)offset;
}

TapeCursor *tape_cursor_create(LogicalTape *tape)
{
    TapeCursor *cursor = palloc0(sizeof(TapeCursor));

    cursor->context = CurrentMemoryContext;
    cursor->tape = tape;
    LogicalTapeFreeze(tape, NULL);
    load_frame(cursor);
    return cursor;
}

const char *tape_cursor_step(TapeCursor *cursor, bool forward)
{
    const RowFrame *frame = &cursor->frame;

    if (forward) {
        if (cursor->count > 0 && cursor->row + 1 == cursor->count)
            load_frame(cursor);
        cursor->row += cursor->count > 0;
    } else if (cursor->row <= 0 && frame->previous_length > 0) {
        Size distance = 2 * sizeof(FrameHeader) + frame->previous_length + frame->length;

        require_whole(LogicalTapeBackspace(cursor->tape, distance) == distance);
        load_frame(cursor);
        cursor->row = cursor->count - 1;
    } else {
        cursor->row -= cursor->row >= 0;
    }
    return cursor->row >= 0 ? frame->bytes + cursor->offsets[cursor->row] : NULL;
}
