/*
 * An external merge sort. Rows fill blocks of memory; when those reach the budget they are sorted
 * and written to a tape, and the blocks are used again. The last rows stay in memory if there is
 * room, and are merged with the tapes from there.
 *
 * Core's tuplesort is not used because it takes more CPU time to sort the rows than a whole rewrite
 * does with this, encoding included. It forms a tuple of each row, sorts by comparing and fetches
 * each result with a cache miss; here rows are packed by column, sorted by radix and prefetched.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "utils/memutils.h"

#include "codec/base/runtime.h"
#include "compute/sort/external_sort.h"
#include "compute/sort/kway_merge.h"
#include "compute/sort/row_tape.h"

/* Blocks double in size, so that a sort of a few rows, perhaps one of many, allocates little. */
#define MIN_BLOCK_BYTES ((Size)4 << 10)
#define MAX_BLOCK_BYTES ((Size)1 << 20)
#define BLOCKS_IN_MEMORY 16 /* at least */

#define MAX_ITEMS ((Size)1 << 30)
#define POLL_ROWS 256

/* What a tape takes while it is read, besides a frame. */
#define TAPE_BYTES ((Size)2 * BLCKSZ)

typedef struct SortBlock {
    Size size;
    char bytes[FLEXIBLE_ARRAY_MEMBER];
} SortBlock;

/* One input of a merge: a tape, the caller's sorted batches, or with neither, the rows in memory.
 */
typedef struct SortInput {
    LogicalTape *tape;
    SortedBatches next_batch;
    void *arg;
    const PackedBatch *batch;
    int next_row; /* in that batch */
    RowFrame frame;
    Size next; /* offset in the frame, or place among the items */
    const char *row;
} SortInput;

struct ExternalSort {
    MemoryContext context;
    const RowOrder *order;
    Size memory;
    Size final_memory;
    void (*poll)(void);

    /* The rows in memory. */
    MemoryContext rows_context;
    List *blocks;
    int blocks_used;
    Size block_offset;           /* in the last of those */
    MemoryContext large_context; /* rows too large for a block */
    Size bytes;                  /* in used blocks and large rows */
    Size idle_bytes;             /* in the other blocks */
    SortItem *items;
    Size count;
    Size capacity;

    LogicalTapeSet *tape_set;
    List *tapes; /* written, and not yet merged */
    RowFrame output;
    Size largest_row; /* on any tape */
    List *presorted;  /* of SortInput, for the last merge */

    /* The result comes from the merge if it has inputs, else from the cursor, else from `items`. */
    SortInput *inputs;
    KWayMerge merge;
    TapeCursor *cursor;
    Size position; /* the current item, counted from 1 */
    uint64 steps;
};

ExternalSort *external_sort_create(const RowOrder *order, Size memory, Size final_memory,
                                   void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta sorter", ALLOCSET_DEFAULT_SIZES);
    ExternalSort *sorter = MemoryContextAllocZero(context, sizeof(ExternalSort));

    sorter->context = context;
    sorter->order = order;
    sorter->memory = Max(memory, EXTERNAL_SORT_MIN_MEMORY);
    sorter->final_memory = Max(final_memory, EXTERNAL_SORT_MIN_MEMORY);
    sorter->poll = poll ? poll : codec_check_interrupts;
    sorter->rows_context =
        AllocSetContextCreate(context, "append_delta sort rows", ALLOCSET_DEFAULT_SIZES);
    sorter->large_context =
        AllocSetContextCreate(context, "append_delta large rows", ALLOCSET_DEFAULT_SIZES);
    return sorter;
}

void external_sort_destroy(ExternalSort *sorter)
{
    if (sorter->tape_set != NULL)
        LogicalTapeSetClose(sorter->tape_set);
    MemoryContextDelete(sorter->context);
}

static inline void count_step(ExternalSort *sorter)
{
    if (++sorter->steps % POLL_ROWS == 0)
        sorter->poll();
}

/* Merging */

static inline const char *item_row(const ExternalSort *sorter, Size place)
{
    if (place + PREFETCH_DISTANCE < sorter->count) {
        const char *ahead = sorter->items[place + PREFETCH_DISTANCE].row;

        for (int line = 0; line < 4; line++)
            __builtin_prefetch(ahead + (Size)64 * line);
    }
    return place < sorter->count ? sorter->items[place].row : NULL;
}

static bool pack_frame(ExternalSort *sorter, SortInput *input)
{
    if (input->batch == NULL || input->next_row == input->batch->rows) {
        input->batch = input->next_batch(input->arg);
        input->next_row = 0;
    }
    if (input->batch == NULL)
        return false;

    int first = input->next_row;

    input->next_row = packed_batch_span(input->batch, first, &input->frame.length);
    row_frame_reserve(&input->frame, input->frame.length, sorter->context);
    packed_batch_pack(input->batch, first, input->next_row, input->frame.bytes);
    return true;
}

static bool next_frame(ExternalSort *sorter, SortInput *input)
{
    input->next = 0;
    if (input->tape == NULL)
        return pack_frame(sorter, input);
    if (row_tape_read(input->tape, &input->frame, sorter->context))
        return true;
    LogicalTapeClose(input->tape);
    pfree(input->frame.bytes);
    return false;
}

static inline bool advance_input(void *sorter, void *arg)
{
    SortInput *input = arg;

    if (input->tape == NULL && input->next_batch == NULL) {
        input->row = item_row(sorter, input->next++);
        return input->row != NULL;
    }
    if (input->next == input->frame.length && !next_frame(sorter, input))
        return false;
    input->row = input->frame.bytes + input->next;
    input->next += packed_length(input->row);
    return true;
}

static inline int compare_inputs(void *sorter, void *left, void *right)
{
    const SortInput *a = left;
    const SortInput *b = right;
    int result = row_order_compare(((ExternalSort *)sorter)->order, 0, a->row, b->row);

    return result != 0 ? result : (a > b) - (a < b);
}

/* Starts to merge some presorted inputs, the first tapes, and what is in memory. */
static void start_merge(ExternalSort *sorter, const List *presorted, int tapes)
{
    int first_tape = list_length(presorted);
    int count = first_tape + tapes + 1;

    sorter->inputs = palloc0(sizeof(SortInput) * count);
    sorter->merge = kway_merge_create(count);
    for (int i = 0; i < count; i++) {
        SortInput *input = &sorter->inputs[i];

        if (i < first_tape)
            *input = *(const SortInput *)list_nth(presorted, i);
        else if (i < first_tape + tapes)
            input->tape = list_nth(sorter->tapes, i - first_tape);
        if (advance_input(sorter, input))
            kway_merge_add(&sorter->merge, input, compare_inputs, sorter);
    }
    sorter->tapes = list_delete_first_n(sorter->tapes, tapes);
}

const char *external_sort_next(ExternalSort *sorter)
{
    count_step(sorter);
    if (sorter->inputs != NULL) {
        const SortInput *input =
            kway_merge_next(&sorter->merge, advance_input, compare_inputs, sorter);

        return input ? input->row : NULL;
    }
    if (sorter->cursor != NULL)
        return tape_cursor_step(sorter->cursor, true);
    sorter->position += sorter->position <= sorter->count;
    return item_row(sorter, sorter->position - 1);
}

const char *external_sort_previous(ExternalSort *sorter)
{
    Assert(sorter->inputs == NULL);
    count_step(sorter);
    if (sorter->cursor != NULL)
        return tape_cursor_step(sorter->cursor, false);
    sorter->position -= sorter->position > 0;
    return sorter->position > 0 ? sorter->items[sorter->position - 1].row : NULL;
}

/* Writes the result of the merge that was started to a new tape. */
static LogicalTape *write_merge(ExternalSort *sorter)
{
    const char *row;

    if (sorter->tape_set == NULL) {
        PrepareTempTablespaces();
        sorter->tape_set = LogicalTapeSetCreate(false, NULL, -1);
        row_frame_reserve(&sorter->output, FRAME_BYTES, sorter->context);
    }

    LogicalTape *tape = LogicalTapeCreate(sorter->tape_set);

    while ((row = external_sort_next(sorter)) != NULL) {
        row_tape_write(tape, &sorter->output, row);
        sorter->largest_row = Max(sorter->largest_row, packed_length(row));
    }
    row_tape_end(tape, &sorter->output);
    pfree(sorter->merge.heap);
    pfree(sorter->inputs);
    sorter->inputs = NULL;
    return tape;
}

/* Replaces the first tapes and what is in memory by one more tape. */
static void merge_to_tape(ExternalSort *sorter, int tapes)
{
    start_merge(sorter, NIL, tapes);

    LogicalTape *tape = write_merge(sorter);

    LogicalTapeRewindForRead(tape, BLCKSZ);
    sorter->tapes = lappend(sorter->tapes, tape);
}

/* The rows in memory */

static void sort_items(ExternalSort *sorter)
{
    SortItem *spare =
        MemoryContextAllocHuge(sorter->rows_context, sizeof(SortItem) * sorter->count);

    radix_sort(sorter->order, sorter->items, spare, sorter->count, sorter->poll);
    pfree(spare);
}

static void spill(ExternalSort *sorter)
{
    sort_items(sorter);
    merge_to_tape(sorter, 0);
    MemoryContextReset(sorter->large_context);
    sorter->count = 0;
    sorter->bytes = 0;
    while (sorter->blocks_used > 0)
        sorter->idle_bytes += ((SortBlock *)list_nth(sorter->blocks, --sorter->blocks_used))->size;
}

static void free_idle_blocks(ExternalSort *sorter, Size limit)
{
    while (sorter->idle_bytes > 0 && sorter->bytes + sorter->idle_bytes > limit) {
        sorter->idle_bytes -= ((SortBlock *)llast(sorter->blocks))->size;
        pfree(llast(sorter->blocks));
        sorter->blocks = list_delete_last(sorter->blocks);
    }
}

/* Takes the next idle block, which may be too small for the length, or makes one that is not. */
static SortBlock *next_block(ExternalSort *sorter, Size length, Size largest)
{
    if (sorter->idle_bytes == 0) {
        Size size = Max(length, Min(Max(sorter->bytes, MIN_BLOCK_BYTES), largest));
        SortBlock *fresh = MemoryContextAlloc(sorter->rows_context, sizeof(SortBlock) + size);

        fresh->size = sorter->idle_bytes = size;
        sorter->blocks = lappend(sorter->blocks, fresh);
    }

    SortBlock *block = list_nth(sorter->blocks, sorter->blocks_used++);

    sorter->idle_bytes -= block->size;
    sorter->bytes += block->size;
    sorter->block_offset = 0;
    return block;
}

static char *allocate_rows(ExternalSort *sorter, Size length)
{
    Size largest = Min(MAX_BLOCK_BYTES, sorter->memory / BLOCKS_IN_MEMORY);
    SortBlock *block =
        sorter->blocks_used > 0 ? list_nth(sorter->blocks, sorter->blocks_used - 1) : NULL;

    if (length > largest / 4) {
        sorter->bytes += length;
        free_idle_blocks(sorter, sorter->memory);
        return MemoryContextAllocHuge(sorter->large_context, length);
    }
    while (block == NULL || sorter->block_offset + length > block->size)
        block = next_block(sorter, length, largest);
    sorter->block_offset += length;
    return block->bytes + sorter->block_offset - length;
}

static void reserve_items(ExternalSort *sorter, Size count)
{
    if (count <= sorter->capacity)
        return;
    sorter->capacity = Max(count, 2 * sorter->capacity);
    if (sorter->items == NULL)
        sorter->items =
            MemoryContextAllocHuge(sorter->rows_context, sizeof(SortItem) * sorter->capacity);
    else
        sorter->items = repalloc_huge(sorter->items, sizeof(SortItem) * sorter->capacity);
}

/* Room for rows of so many bytes in all, and for their items. */
static char *make_room(ExternalSort *sorter, int rows, Size length)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);

    if (sorter->count >= MAX_ITEMS ||
        (sorter->count > 0 &&
         sorter->bytes + length + 2 * sizeof(SortItem) * sorter->count > sorter->memory))
        spill(sorter);

    char *room = allocate_rows(sorter, length);

    reserve_items(sorter, sorter->count + rows);
    MemoryContextSwitchTo(previous);
    return room;
}

void external_sort_add(ExternalSort *sorter, const PackedBatch *batch)
{
    for (int first = 0, end; first < batch->rows; first = end) {
        Size length;

        end = packed_batch_span(batch, first, &length);

        char *row = make_room(sorter, end - first, length);

        packed_batch_pack(batch, first, end, row);
        for (int i = first; i < end; row += batch->lengths[i++])
            sorter->items[sorter->count++].row = row;
    }
}

void external_sort_add_row(ExternalSort *sorter, const char *row)
{
    char *copy = memcpy(make_room(sorter, 1, packed_length(row)), row, packed_length(row));

    sorter->items[sorter->count++].row = copy;
}

void external_sort_add_vectors(ExternalSort *sorter, PackedBatch *batch,
                               const Vector *const *vectors, const Selection *rows)
{
    for (int from = 0; from < rows->count; from += PACKED_BATCH_ROWS) {
        packed_batch_fill(batch, vectors, rows, from);
        external_sort_add(sorter, batch);
    }
}

void external_sort_add_sorted(ExternalSort *sorter, SortedBatches next, void *arg)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);
    SortInput *input = palloc(sizeof(SortInput));

    *input = (SortInput){.next_batch = next, .arg = arg};
    sorter->presorted = lappend(sorter->presorted, input);
    MemoryContextSwitchTo(previous);
}

/* Finishing */

static Size bytes_per_tape(const ExternalSort *sorter)
{
    return TAPE_BYTES + Max(FRAME_BYTES, sorter->largest_row);
}

static void free_rows(ExternalSort *sorter)
{
    MemoryContextReset(sorter->rows_context);
    sorter->blocks = NIL;
    sorter->idle_bytes = 0;
    sorter->items = NULL;
    sorter->count = sorter->capacity = 0;
}

/* Merges tapes until the rest can be open at once. */
static void reduce_tapes(ExternalSort *sorter)
{
    int fan_in = (int)Max(2, Min(sorter->final_memory / bytes_per_tape(sorter), PG_INT16_MAX));

    while (list_length(sorter->tapes) > fan_in)
        merge_to_tape(sorter, Min(fan_in, list_length(sorter->tapes) - fan_in + 1));
}

void external_sort_finish(ExternalSort *sorter)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);
    Size needed = sorter->bytes + sizeof(SortItem) * sorter->count +
                  list_length(sorter->tapes) * bytes_per_tape(sorter);

    free_idle_blocks(sorter, 0);
    if (sorter->count > 0 && needed > sorter->final_memory)
        spill(sorter);
    if (sorter->count > 0) {
        sort_items(sorter);
    } else {
        free_rows(sorter);
        reduce_tapes(sorter);
    }
    if (sorter->presorted != NIL || sorter->tapes != NIL)
        start_merge(sorter, sorter->presorted, list_length(sorter->tapes));
    MemoryContextSwitchTo(previous);
}

void external_sort_finish_scrollable(ExternalSort *sorter)
{
    external_sort_finish(sorter);
    if (sorter->inputs == NULL)
        return;

    MemoryContext previous = MemoryContextSwitchTo(sorter->context);

    sorter->cursor = tape_cursor_create(write_merge(sorter));
    free_rows(sorter);
    MemoryContextReset(sorter->large_context);
    MemoryContextSwitchTo(previous);
}

bool external_sort_items(const ExternalSort *sorter, const SortItem **items, Size *count)
{
    *items = sorter->items;
    *count = sorter->count;
    return sorter->tape_set == NULL;
}

Size external_sort_memory_bytes(const ExternalSort *sorter)
{
    return MemoryContextMemAllocated(sorter->context, true);
}

uint64 external_sort_file_bytes(const ExternalSort *sorter)
{
    return sorter->tape_set ? (uint64)LogicalTapeSetBlocks(sorter->tape_set) * BLCKSZ : 0;
}
