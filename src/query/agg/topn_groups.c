/* Keeps the ranks of the best rows returned so far in a heap, with the worst of them on top. */
#include "postgres.h"

#include <math.h>

#include "lib/binaryheap.h"

#include "query/agg/topn_groups.h"
#include "compat.h"

#define MAX_RANKS 4

/* Ranks here are signed so that lower ones come first. */
typedef struct RankColumn {
    RankCursor ranks;
    float8 sign;
    bool exact;
    float8 rounding; /* values this far apart may have been rounded to the same */
} RankColumn;

struct TopNGroups {
    int count;
    RankColumn columns[MAX_RANKS];
    bool decides_order; /* a group that ties on every rank is as good as the other */
    int limit;
    binaryheap *heap; /* of pointers to `count` ranks */
    float8 *storage;
};

static int compare_ranks(Datum a, Datum b, void *arg)
{
    const float8 *left = (const float8 *)DatumGetPointer(a);
    const float8 *right = (const float8 *)DatumGetPointer(b);

    for (int i = 0; i < ((TopNGroups *)arg)->count; i++) {
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    }
    return 0;
}

TopNGroups *topn_groups_create(const AggSpec *spec, const AggResult *columns)
{
    if (spec->order_columns == NIL)
        return NULL;

    TopNGroups *topn = palloc0(sizeof(TopNGroups));

    while (topn->count < Min(list_length(spec->order_columns), MAX_RANKS)) {
        const AggResult *column = &columns[list_nth_int(spec->order_columns, topn->count)];
        int flags = list_nth_int(spec->order_flags, topn->count);
        float8 sign = flags & ORDER_DESCENDING ? -1 : 1;
        RankPrecision precision = agg_result_rank_precision(column);

        if (precision == RANK_NONE)
            break;
        topn->columns[topn->count++] = (RankColumn){
            .ranks = {.result = column,
                      .null_rank = (flags & ORDER_NULLS_FIRST ? -sign : sign) * INFINITY},
            .sign = sign,
            .exact = precision == RANK_EXACT && !(flags & ORDER_ROUNDED),
            .rounding = flags & ORDER_ROUNDED ? 2 * pow(10, -(flags >> ORDER_DIGITS_SHIFT)) : 0};
    }
    if (topn->count == 0)
        return NULL;
    topn->decides_order = spec->order_is_whole && topn->count == list_length(spec->order_flags);
    topn->limit = spec->limit;
    topn->heap = binaryheap_allocate(topn->limit, compare_ranks, topn);
    topn->storage = palloc(sizeof(float8) * topn->limit * topn->count);
    return topn;
}

void topn_groups_reset(TopNGroups *topn)
{
    binaryheap_reset(topn->heap);
}

static inline float8 rank_of_group(RankColumn *column, uint32 group)
{
    return rank_cursor_get(&column->ranks, group) * column->sign;
}

/* A rank above this is surely worse than the given one. */
static inline float8 upper_bound(const RankColumn *column, float8 rank)
{
    return column->exact ? rank : rank + fabs(rank) * RANK_ROUGHNESS + column->rounding;
}

static bool is_needed(TopNGroups *topn, const float8 *worst, uint32 group)
{
    for (int i = 0; i < topn->count; i++) {
        RankColumn *column = &topn->columns[i];
        float8 rank = rank_of_group(column, group);

        if (rank > upper_bound(column, worst[i]))
            return false;
        if (rank != worst[i] || !column->exact || fabs(rank) >= RANK_EXACT_MAGNITUDE)
            return true;
    }
    return !topn->decides_order;
}

uint32 topn_groups_next(TopNGroups *topn, uint32 group)
{
    if (topn->heap->bh_size < topn->limit)
        return group;

    RankColumn *first = &topn->columns[0];
    uint32 end = first->ranks.result->groups->count;
    const float8 *worst = (const float8 *)DatumGetPointer(binaryheap_first(topn->heap));
    float8 bound = upper_bound(first, worst[0]);

    while (group < end && (rank_of_group(first, group) > bound || !is_needed(topn, worst, group)))
        group++;
    return group;
}

void topn_groups_admit(TopNGroups *topn, uint32 group)
{
    binaryheap *heap = topn->heap;
    Size bytes = topn->count * sizeof(float8);
    float8 ranks[MAX_RANKS] = {0};

    for (int i = 0; i < topn->count; i++) {
        ranks[i] = rank_of_group(&topn->columns[i], group);
        if (isnan(ranks[i]))
            return;
    }
    if (heap->bh_size < topn->limit) {
        float8 *kept = memcpy(&topn->storage[heap->bh_size * topn->count], ranks, bytes);

        binaryheap_add(heap, PointerGetDatum(kept));
        return;
    }

    Datum worst = binaryheap_first(heap);

    if (compare_ranks(PointerGetDatum(ranks), worst, topn) < 0) {
        memcpy(DatumGetPointer(worst), ranks, bytes);
        binaryheap_replace_first(heap, worst);
    }
}
