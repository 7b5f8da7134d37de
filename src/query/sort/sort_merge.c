/* A slice holds packed rows one after another, and ends with a length of 0. */
#include "postgres.h"

#include "compute/sort/kway_merge.h"
#include "query/sort/sort_merge.h"

#define FIRST_SLICE_BYTES ((Size)4 * 1024)
#define MOST_SLICE_BYTES ((Size)128 * 1024)

typedef struct MergeInput {
    ExchangeCursor *cursor; /* NULL for this process's own rows */
    const char *row;
} MergeInput;

struct SortMerge {
    SortBuffer *own;
    Exchange *exchange;
    KWayMerge merge;
};

void sort_merge_send(SortBuffer *own, Exchange *exchange)
{
    Size usual = FIRST_SLICE_BYTES;

    for (const char *row = sort_buffer_next(own); row; usual = Min(2 * usual, MOST_SLICE_BYTES)) {
        Size room = Max(usual, packed_length(row));
        char *slice = exchange_append(exchange, 0, room + sizeof(uint32));
        Size used = 0;

        for (; row && used + packed_length(row) <= room; row = sort_buffer_next(own)) {
            memcpy(slice + used, row, packed_length(row));
            used += packed_length(row);
        }
        memset(slice + used, 0, MAXALIGN(room + sizeof(uint32)) - used);
    }
    exchange_seal(exchange);
}

static inline bool advance(void *arg, void *own_input)
{
    const SortMerge *merge = arg;
    MergeInput *input = own_input;

    if (!input->cursor)
        return (input->row = sort_buffer_next(merge->own)) != NULL;
    if (input->row)
        input->row += packed_length(input->row);
    if (!input->row || packed_length(input->row) == 0)
        input->row = exchange_replay_read(input->cursor, merge->exchange);
    return input->row != NULL;
}

static inline int compare(void *merge, void *a, void *b)
{
    return row_order_compare(&((SortMerge *)merge)->own->order, 0, ((MergeInput *)a)->row,
                             ((MergeInput *)b)->row);
}

SortMerge *sort_merge_create(SortBuffer *own, Exchange *exchange, int participants)
{
    SortMerge *merge = palloc(sizeof(SortMerge));
    MergeInput *inputs = palloc0(participants * sizeof(MergeInput));

    *merge = (SortMerge){own, exchange, kway_merge_create(participants)};
    for (int i = 0; i < participants; i++) {
        if (i != own->op->participant)
            inputs[i].cursor = exchange_replay_begin(exchange, 0, i);
        if (advance(merge, &inputs[i]))
            kway_merge_add(&merge->merge, &inputs[i], compare, merge);
    }
    return merge;
}

const char *sort_merge_next(SortMerge *merge)
{
    const MergeInput *input = kway_merge_next(&merge->merge, advance, compare, merge);

    return input ? input->row : NULL;
}
