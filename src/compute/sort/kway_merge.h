/*
 * Merges sorted inputs with a binary heap. An input is whatever the caller's two functions take it
 * for. They are passed to each call, so that the compiler can inline them.
 */
#ifndef APPEND_DELTA_SORT_KWAY_MERGE_H
#define APPEND_DELTA_SORT_KWAY_MERGE_H

/* Moves an input to its next row; false if it has none. */
typedef bool (*MergeAdvance)(void *arg, void *input);

/* Negative if the current row of `a` comes before that of `b`. */
typedef int (*MergeCompare)(void *arg, void *a, void *b);

typedef struct KWayMerge {
    void **heap; /* the inputs that have a row, the first in order on top */
    int count;
    bool top_is_used;
} KWayMerge;

/* For up to so many inputs, in the current memory context. */
static inline KWayMerge kway_merge_create(int inputs)
{
    return (KWayMerge){.heap = palloc(sizeof(void *) * inputs)};
}

/* Adds an input that is at its first row. All are added before the first is asked for. */
static inline void kway_merge_add(KWayMerge *merge, void *input, MergeCompare compare, void *arg)
{
    int place = merge->count++;

    for (; place > 0 && compare(arg, input, merge->heap[(place - 1) / 2]) < 0;
         place = (place - 1) / 2)
        merge->heap[place] = merge->heap[(place - 1) / 2];
    merge->heap[place] = input;
}

/* The input whose current row is the next, or NULL. It is not advanced until the next call. */
static pg_attribute_always_inline void *kway_merge_next(KWayMerge *merge, MergeAdvance advance,
                                                        MergeCompare compare, void *arg)
{
    void **heap = merge->heap;

    if (merge->top_is_used) {
        void *input = advance(arg, heap[0]) ? heap[0] : heap[--merge->count];
        int place = 0;

        for (int child = 1; child < merge->count; place = child, child = 2 * child + 1) {
            child += child + 1 < merge->count && compare(arg, heap[child + 1], heap[child]) < 0;
            if (compare(arg, input, heap[child]) <= 0)
                break;
            heap[place] = heap[child];
        }
        heap[place] = input;
    }
    merge->top_is_used = merge->count > 0;
    return merge->top_is_used ? heap[0] : NULL;
}

#endif
