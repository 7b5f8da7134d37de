/* Sorted packed rows in a temporary file, on one of core's logical tapes. */
#ifndef APPEND_DELTA_SORT_ROW_TAPE_H
#define APPEND_DELTA_SORT_ROW_TAPE_H

#include "utils/logtape.h"

#include "compute/sort/row_format.h"

/* A tape is cut into frames of whole rows. One that is larger than this has a single row. */
#define FRAME_BYTES ((Size)32 << 10)

/* Rows one after another. It starts out zeroed. */
typedef struct RowFrame {
    char *bytes;
    Size capacity;
    Size length;
    Size previous_length; /* of the frame before it on its tape, or 0 */
} RowFrame;

/* Makes room for so many bytes. If it has to grow, it loses its rows. */
extern void row_frame_reserve(RowFrame *frame, Size length, MemoryContext context);

/* Appends a row to a tape, through a frame that has room for exactly FRAME_BYTES. */
extern void row_tape_write(LogicalTape *tape, RowFrame *frame, const char *row);

/* Ends the tape, and leaves the frame ready for another. */
extern void row_tape_end(LogicalTape *tape, RowFrame *frame);

/* Reads the next frame; false after the last. */
extern bool row_tape_read(LogicalTape *tape, RowFrame *frame, MemoryContext context);

typedef struct TapeCursor TapeCursor;

/* In the current memory context, before the first row of a tape that has just been ended. */
extern TapeCursor *tape_cursor_create(LogicalTape *tape);

/* The next or the previous row, until the next call; NULL beyond either end. */
extern const char *tape_cursor_step(TapeCursor *cursor, bool forward);

#endif
