/* Keeps the ranks of the best rows returned so far in a heap, with the worst of them on top. */
#include "postgres.h"

#include <math.h>

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/float.h"

#include "agg/cutoff.h"
#include "compat.h"

#define MAX_RANKS 4
#define BATCH_GROUPS 256
#define EXACT_MAGNITUDE 9007199254740992.0 /* 2^53 */
#define ROUGH_MARGIN 1e-9

/* Ranks here are signed so that lower ones come first. */
typedef struct RankColumn {
    const ResultColumn *column;
    float8 sign;
    float8 null_rank; /* before the sign */
    bool exact;
} RankColumn;

struct Cutoff {
    int count;
    RankColumn columns[MAX_RANKS];
    bool decides_order; /* a group that ties on every rank is as good as the other */
    int limit;
    binaryheap *heap; /* of pointers to `count` ranks */
    float8 *storage;

    /* The first rank of a stretch of groups. */
    uint32 batch_start;
    uint32 batch_end;
    float8 batch[BATCH_GROUPS];
};

static int compare_ranks(Datum a, Datum b, void *arg)
{
    const float8 *left = (const float8 *)DatumGetPointer(a);
    const float8 *right = (const float8 *)DatumGetPointer(b);

    for (int i = 0; i < ((Cutoff *)arg)->count; i++) {
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    }
    return 0;
}

Cutoff *cutoff_create(const AggSpec *spec, const ResultColumn *columns)
{
    Cutoff *cutoff = palloc0(sizeof(Cutoff));

    while (cutoff->count < Min(list_length(spec->order_columns), MAX_RANKS)) {
        const ResultColumn *column = &columns[list_nth_int(spec->order_columns, cutoff->count)];
        int flags = list_nth_int(spec->order_flags, cutoff->count);
        float8 sign = flags & ORDER_DESCENDING ? -1 : 1;
        RankPrecision precision = result_rank_precision(column);

        if (precision == RANK_NONE)
            break;
        cutoff->columns[cutoff->count++] =
            (RankColumn){.column = column,
                         .sign = sign,
                         .null_rank = (flags & ORDER_NULLS_FIRST ? -sign : sign) * INFINITY,
                         .exact = precision == RANK_EXACT};
    }
    if (cutoff->count == 0)
        return NULL;
    cutoff->decides_order = spec->order_is_whole && cutoff->count == list_length(spec->order_flags);
    cutoff->limit = spec->limit;
    cutoff->heap = binaryheap_allocate(cutoff->limit, compare_ranks, cutoff);
    cutoff->storage = palloc(sizeof(float8) * cutoff->limit * cutoff->count);
    return cutoff;
}

void cutoff_reset(Cutoff *cutoff)
{
    binaryheap_reset(cutoff->heap);
}

static float8 rank_of_group(const RankColumn *column, uint32 group)
{
    float8 rank;

    result_ranks(column->column, group, 1, column->null_rank, &rank);
    return rank * column->sign;
}

/* A rank above this is surely worse than the given one. */
static float8 upper_bound(const RankColumn *column, float8 rank)
{
    return column->exact ? rank : rank + fabs(rank) * ROUGH_MARGIN;
}

static bool is_needed(const Cutoff *cutoff, const float8 *worst, uint32 group, float8 first_rank)
{
    for (int i = 0; i < cutoff->count; i++) {
        const RankColumn *column = &cutoff->columns[i];
        float8 rank = i == 0 ? first_rank : rank_of_group(column, group);

        if (rank > upper_bound(column, worst[i]))
            return false;
        if (rank != worst[i] || !column->exact || fabs(rank) >= EXACT_MAGNITUDE)
            return true;
    }
    return !cutoff->decides_order;
}

uint32 cutoff_next(Cutoff *cutoff, uint32 group)
{
    const RankColumn *first = &cutoff->columns[0];
    uint32 end = first->column->groups->count;

    if (group == 0)
        cutoff->batch_end = 0;
    if (cutoff->heap->bh_size < cutoff->limit)
        return group;

    const float8 *worst = (const float8 *)DatumGetPointer(binaryheap_first(cutoff->heap));
    float8 bound = upper_bound(first, worst[0]);

    for (; group < end; group++) {
        if (group >= cutoff->batch_end) {
            CHECK_FOR_INTERRUPTS();
            cutoff->batch_start = group;
            cutoff->batch_end = Min(end, group + BATCH_GROUPS);
            result_ranks(first->column, group, cutoff->batch_end - group, first->null_rank,
                         cutoff->batch);
        }

        float8 rank = cutoff->batch[group - cutoff->batch_start] * first->sign;

        if (!(rank > bound) && is_needed(cutoff, worst, group, rank))
            break;
    }
    return group;
}

void cutoff_admit(Cutoff *cutoff, uint32 group)
{
    binaryheap *heap = cutoff->heap;
    Size bytes = cutoff->count * sizeof(float8);
    float8 ranks[MAX_RANKS];

    for (int i = 0; i < cutoff->count; i++) {
        ranks[i] = rank_of_group(&cutoff->columns[i], group);
        if (isnan(ranks[i]))
            return;
    }
    if (heap->bh_size < cutoff->limit) {
        float8 *kept = memcpy(&cutoff->storage[heap->bh_size * cutoff->count], ranks, bytes);

        binaryheap_add(heap, PointerGetDatum(kept));
        return;
    }

    Datum worst = binaryheap_first(heap);

    if (compare_ranks(PointerGetDatum(ranks), worst, cutoff) < 0) {
        memcpy(DatumGetPointer(worst), ranks, bytes);
        binaryheap_replace_first(heap, worst);
    }
}
