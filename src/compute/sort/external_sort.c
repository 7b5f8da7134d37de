/*
 * An external merge sort. Records fill blocks of memory; when those reach the budget they are
 * sorted and written to a tape, and the blocks are used again. The last batch stays in memory if
 * there is room, and is merged with the tapes from there.
 *
 * Core's tuplesort is not used because it takes more CPU time to sort the rows than a whole rewrite
 * does with this, encoding included. It forms a tuple of each row, sorts by comparing and fetches
 * each result with a cache miss; here rows are packed by column, sorted by radix and prefetched.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "lib/binaryheap.h"
#include "utils/logtape.h"
#include "utils/memutils.h"

#include "compute/sort/radix_sort.h"
#include "compute/sort/external_sort.h"

#define BLOCK_BYTES ((Size)1 << 20)
#define MOST_ITEMS ((Size)1 << 30)
#define POLL_RECORDS 4096
#define PREFETCH_AHEAD 12

/* A tape is records in frames: a length, then whole records. A length of 0 ends it. */
#define FRAME_BYTES ((Size)32 << 10)

/* What a tape takes while it is read, besides a frame. */
#define TAPE_BYTES ((Size)2 * BLCKSZ)

typedef struct Frame {
    char *bytes;
    Size capacity;
    Size length;
} Frame;

/* One input of a merge: a tape, the caller's sorted batches, or what is in memory. */
typedef struct Stream {
    LogicalTape *tape;
    SortedBatches next_batch; /* with neither, it is the batch in memory */
    void *arg;
    const PackedBatch *batch;
    int next_row;
    Frame frame;
    Size next; /* offset in the frame, or place among the items */
    const char *record;
} Stream;

struct ExternalSort {
    MemoryContext context;
    const PackedKey *key;
    Size memory;
    Size final_memory;
    void (*poll)(void);

    /* The batch in memory. */
    MemoryContext batch_context;
    List *blocks;
    int blocks_used;
    Size block_offset;
    MemoryContext large_context; /* records too large for a block */
    Size bytes;                  /* in used blocks and large records */
    RadixItem *items;
    Size count;
    Size capacity;

    LogicalTapeSet *tape_set;
    List *tapes; /* written, and not yet merged */
    Frame output;
    Size largest_record;

    List *sorted; /* of Stream, for the last merge */
    Stream *streams;
    binaryheap *heap;
    Stream *current; /* whose record was given out last */
    uint64 given;
};

ExternalSort *external_sort_create(const PackedKey *key, Size memory, Size final_memory,
                                   void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta sorter", ALLOCSET_DEFAULT_SIZES);
    ExternalSort *sorter = MemoryContextAllocZero(context, sizeof(ExternalSort));

    sorter->context = context;
    sorter->key = key;
    sorter->memory = memory;
    sorter->final_memory = final_memory;
    sorter->poll = poll;
    sorter->batch_context =
        AllocSetContextCreate(context, "append_delta sort batch", ALLOCSET_DEFAULT_SIZES);
    sorter->large_context =
        AllocSetContextCreate(context, "append_delta large records", ALLOCSET_DEFAULT_SIZES);
    return sorter;
}

void external_sort_destroy(ExternalSort *sorter)
{
    if (sorter->tape_set != NULL)
        LogicalTapeSetClose(sorter->tape_set);
    MemoryContextDelete(sorter->context);
}

static void reserve_frame(ExternalSort *sorter, Frame *frame, Size length)
{
    if (length <= frame->capacity)
        return;
    if (frame->bytes != NULL)
        pfree(frame->bytes);
    frame->capacity = Max(length, FRAME_BYTES);
    frame->bytes = MemoryContextAllocHuge(sorter->context, frame->capacity);
}

static void write_frame(LogicalTape *tape, const char *bytes, Size length)
{
    LogicalTapeWrite(tape, &length, sizeof(length));
    LogicalTapeWrite(tape, unconstify(char *, bytes), length);
}

static bool read_frame(ExternalSort *sorter, LogicalTape *tape, Frame *frame)
{
    bool whole = LogicalTapeRead(tape, &frame->length, sizeof(Size)) == sizeof(Size);

    if (whole && frame->length > 0) {
        reserve_frame(sorter, frame, frame->length);
        whole = LogicalTapeRead(tape, frame->bytes, frame->length) == frame->length;
    }
    if (!whole)
        elog(ERROR, "unexpected end of a temporary file");
    return frame->length > 0;
}

static inline const char *next_item(const ExternalSort *sorter, Size *next)
{
    if (*next + PREFETCH_AHEAD < sorter->count) {
        const char *ahead = sorter->items[*next + PREFETCH_AHEAD].record;

        for (int line = 0; line < 4; line++)
            __builtin_prefetch(ahead + (Size)64 * line);
    }
    return *next < sorter->count ? sorter->items[(*next)++].record : NULL;
}

static bool pack_frame(ExternalSort *sorter, Stream *stream)
{
    if (stream->batch == NULL || stream->next_row == stream->batch->rows) {
        stream->batch = stream->next_batch(stream->arg);
        stream->next_row = 0;
    }
    if (stream->batch == NULL)
        return false;

    int first = stream->next_row;

    stream->next_row = packed_batch_span(stream->batch, first, &stream->frame.length);
    reserve_frame(sorter, &stream->frame, stream->frame.length);
    packed_batch_pack(stream->batch, first, stream->next_row, stream->frame.bytes);
    return true;
}

static bool next_frame(ExternalSort *sorter, Stream *stream)
{
    stream->next = 0;
    if (stream->tape == NULL)
        return pack_frame(sorter, stream);
    if (read_frame(sorter, stream->tape, &stream->frame))
        return true;
    LogicalTapeClose(stream->tape);
    pfree(stream->frame.bytes);
    return false;
}

static inline bool advance(ExternalSort *sorter, Stream *stream)
{
    if (stream->tape == NULL && stream->next_batch == NULL) {
        stream->record = next_item(sorter, &stream->next);
        return stream->record != NULL;
    }
    if (stream->next == stream->frame.length && !next_frame(sorter, stream))
        return false;
    stream->record = stream->frame.bytes + stream->next;
    stream->next += packed_length(stream->record);
    return true;
}

/* The heap has its greatest element on top. */
static int compare_streams(Datum left, Datum right, void *arg)
{
    const Stream *a = (const Stream *)DatumGetPointer(left);
    const Stream *b = (const Stream *)DatumGetPointer(right);
    int result = packed_compare(((ExternalSort *)arg)->key, 0, b->record, a->record);

    return result != 0 ? result : (b > a) - (b < a);
}

/* Starts to merge some sorted streams, the first tapes, and what is in memory. */
static void start_merge(ExternalSort *sorter, const List *sorted, int tapes)
{
    int first_tape = list_length(sorted);
    int count = first_tape + tapes + 1;

    if (sorter->heap != NULL) {
        binaryheap_free(sorter->heap);
        pfree(sorter->streams);
    }
    sorter->streams = palloc0(sizeof(Stream) * count);
    sorter->heap = binaryheap_allocate(count, compare_streams, sorter);
    sorter->current = NULL;
    for (int i = 0; i < count; i++) {
        if (i < first_tape)
            sorter->streams[i] = *(const Stream *)list_nth(sorted, i);
        else if (i < first_tape + tapes)
            sorter->streams[i].tape = list_nth(sorter->tapes, i - first_tape);
        if (advance(sorter, &sorter->streams[i]))
            binaryheap_add_unordered(sorter->heap, PointerGetDatum(&sorter->streams[i]));
    }
    binaryheap_build(sorter->heap);
    sorter->tapes = list_delete_first_n(sorter->tapes, tapes);
}

const char *external_sort_next(ExternalSort *sorter)
{
    binaryheap *heap = sorter->heap;

    if (++sorter->given % POLL_RECORDS == 0)
        sorter->poll();
    if (sorter->current != NULL) {
        if (!advance(sorter, sorter->current))
            binaryheap_remove_first(heap);
        else if (heap->bh_size > 1)
            binaryheap_replace_first(heap, PointerGetDatum(sorter->current));
        else
            return sorter->current->record;
    }
    if (binaryheap_empty(heap)) {
        sorter->current = NULL;
        return NULL;
    }
    sorter->current = (Stream *)DatumGetPointer(binaryheap_first(heap));
    return sorter->current->record;
}

/* Writes the result of the merge that was started to a new tape. */
static void merge_to_tape(ExternalSort *sorter)
{
    Frame *frame = &sorter->output;
    const char *record;

    if (sorter->tape_set == NULL) {
        PrepareTempTablespaces();
        sorter->tape_set = LogicalTapeSetCreate(false, NULL, -1);
        reserve_frame(sorter, frame, FRAME_BYTES);
    }

    LogicalTape *tape = LogicalTapeCreate(sorter->tape_set);

    while ((record = external_sort_next(sorter)) != NULL) {
        Size length = packed_length(record);

        if (frame->length > 0 && frame->length + length > frame->capacity) {
            write_frame(tape, frame->bytes, frame->length);
            frame->length = 0;
        }
        if (length > frame->capacity) {
            write_frame(tape, record, length);
            sorter->largest_record = Max(sorter->largest_record, length);
        } else {
            memcpy(frame->bytes + frame->length, record, length);
            frame->length += length;
        }
    }
    if (frame->length > 0)
        write_frame(tape, frame->bytes, frame->length);
    frame->length = 0;
    write_frame(tape, frame->bytes, 0);
    LogicalTapeRewindForRead(tape, BLCKSZ);
    sorter->tapes = lappend(sorter->tapes, tape);
}

static void sort_batch(ExternalSort *sorter)
{
    RadixItem *spare =
        MemoryContextAllocHuge(sorter->batch_context, sizeof(RadixItem) * sorter->count);

    radix_sort(sorter->key, sorter->items, spare, sorter->count, sorter->poll);
    pfree(spare);
}

static void spill(ExternalSort *sorter)
{
    sort_batch(sorter);
    start_merge(sorter, NIL, 0);
    merge_to_tape(sorter);
    MemoryContextReset(sorter->large_context);
    sorter->count = 0;
    sorter->bytes = 0;
    sorter->blocks_used = 0;
}

static void release_batch(ExternalSort *sorter)
{
    MemoryContextReset(sorter->batch_context);
    sorter->blocks = NIL;
    sorter->items = NULL;
    sorter->capacity = 0;
}

/* What the batch holds, counting blocks and items that an earlier one used. */
static Size memory_held(const ExternalSort *sorter)
{
    return sorter->bytes + (list_length(sorter->blocks) - sorter->blocks_used) * BLOCK_BYTES;
}

static char *take_room(ExternalSort *sorter, Size length)
{
    if (length > BLOCK_BYTES / 4) {
        sorter->bytes += length;
        while (memory_held(sorter) > sorter->memory &&
               list_length(sorter->blocks) > sorter->blocks_used) {
            pfree(llast(sorter->blocks));
            sorter->blocks = list_delete_last(sorter->blocks);
        }
        return MemoryContextAllocHuge(sorter->large_context, length);
    }
    if (sorter->blocks_used == 0 || sorter->block_offset + length > BLOCK_BYTES) {
        if (sorter->blocks_used == list_length(sorter->blocks))
            sorter->blocks =
                lappend(sorter->blocks, MemoryContextAlloc(sorter->batch_context, BLOCK_BYTES));
        sorter->blocks_used++;
        sorter->block_offset = 0;
        sorter->bytes += BLOCK_BYTES;
    }
    sorter->block_offset += length;
    return (char *)list_nth(sorter->blocks, sorter->blocks_used - 1) + sorter->block_offset -
           length;
}

static void reserve_items(ExternalSort *sorter, Size count)
{
    if (count <= sorter->capacity)
        return;
    sorter->capacity = Max(count, 2 * sorter->capacity);
    if (sorter->items == NULL)
        sorter->items =
            MemoryContextAllocHuge(sorter->batch_context, sizeof(RadixItem) * sorter->capacity);
    else
        sorter->items = repalloc_huge(sorter->items, sizeof(RadixItem) * sorter->capacity);
}

void external_sort_add(ExternalSort *sorter, const PackedBatch *batch)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);

    for (int first = 0, end; first < batch->rows; first = end) {
        Size length;

        end = packed_batch_span(batch, first, &length);
        if (sorter->count >= MOST_ITEMS ||
            (sorter->count > 0 &&
             sorter->bytes + length + 2 * sizeof(RadixItem) * sorter->count > sorter->memory))
            spill(sorter);

        char *record = take_room(sorter, length);

        packed_batch_pack(batch, first, end, record);
        reserve_items(sorter, sorter->count + end - first);
        for (int i = first; i < end; record += batch->lengths[i++])
            sorter->items[sorter->count++].record = record;
    }
    MemoryContextSwitchTo(previous);
}

void external_sort_add_sorted(ExternalSort *sorter, SortedBatches next, void *arg)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);
    Stream *stream = palloc(sizeof(Stream));

    *stream = (Stream){.next_batch = next, .arg = arg};
    sorter->sorted = lappend(sorter->sorted, stream);
    MemoryContextSwitchTo(previous);
}

void external_sort_finish(ExternalSort *sorter)
{
    MemoryContext previous = MemoryContextSwitchTo(sorter->context);
    Size tape_bytes = TAPE_BYTES + Max(FRAME_BYTES, sorter->largest_record);

    while (list_length(sorter->blocks) > sorter->blocks_used) {
        pfree(llast(sorter->blocks));
        sorter->blocks = list_delete_last(sorter->blocks);
    }
    if (sorter->count > 0 && sorter->bytes + sizeof(RadixItem) * sorter->count +
                                     list_length(sorter->tapes) * tape_bytes >
                                 sorter->final_memory)
        spill(sorter);
    if (sorter->count > 0) {
        sort_batch(sorter);
    } else {
        release_batch(sorter);
        tape_bytes = TAPE_BYTES + Max(FRAME_BYTES, sorter->largest_record);

        int fan_in = (int)Max(2, Min(sorter->final_memory / tape_bytes, PG_INT16_MAX));

        while (list_length(sorter->tapes) > fan_in) {
            start_merge(sorter, NIL, Min(fan_in, list_length(sorter->tapes) - fan_in + 1));
            merge_to_tape(sorter);
        }
    }
    start_merge(sorter, sorter->sorted, list_length(sorter->tapes));
    MemoryContextSwitchTo(previous);
}

bool external_sort_items(const ExternalSort *sorter, const RadixItem **items, Size *count)
{
    *items = sorter->items;
    *count = sorter->count;
    return sorter->tape_set == NULL;
}
