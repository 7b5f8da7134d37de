/*
 * Sorts on one key at a time: each row's value becomes a 64-bit word, the words are radix sorted,
 * and each group of rows with equal words goes on to the next key.
 *
 * Integers, floats and short numerics are words as they are, and strings that are ordered by bytes
 * give seven bytes at a time. Values of any other type are replaced by their ranks if few are
 * distinct, which spares nearly all the calls of a costly comparator; only if many are does a
 * quicksort take over.
 */
#include "postgres.h"

#include "common/int.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

#include "compat.h"
#include "compute/sort/radix_sort.h"
#include "compute/vector/value_interner.h"

#define INSERTION_ROWS 6 /* no more than these are sorted by whole comparisons */

/* With fewer rows, or fewer free bits in their words, the next key is left to break ties. */
#define PACKING_ROWS 64
#define PACKING_BITS 16

/* Strings that agree this far are compared whole. */
#define MAX_STRING_DEPTH (18 * STRING_KEY_BYTES)

#define MAX_RANKS 65536
#define MAX_RANK_BYTES ((Size)8 << 20) /* of copies of the distinct values */
#define ROWS_PER_RANK 4
#define RANK_BATCH 64

/* What is made for a key when it is first needed. */
typedef struct KeyState {
    TypeInfo by_bytes;
    Interner *distinct;
    SortSupport abbreviation;
} KeyState;

typedef struct RadixSort {
    const RowOrder *order;
    SortItem *spare; /* holds nothing from one step to the next */
    void (*poll)(void);
    Size work; /* since the last poll */
    KeyState *keys;
    int quicksort_key;
} RadixSort;

static void sort_on_key(RadixSort *sort, SortItem *items, Size count, int k, uint32 depth);

static inline void note_work(RadixSort *sort, Size work)
{
    sort->work += work;
    if (sort->work >= SORT_POLL_ITEMS) {
        sort->work = 0;
        sort->poll();
    }
}

static void insertion_sort_rows(const RowOrder *order, SortItem *items, Size count, int k)
{
    for (Size i = 1; i < count; i++) {
        const char *row = items[i].row;
        Size place = i;

        for (; place > 0 && row_order_compare(order, k, items[place - 1].row, row) > 0; place--)
            items[place].row = items[place - 1].row;
        items[place].row = row;
    }
}

/*
 * Loads a field's values as the items' keys, and moves the NULLs to their end of the items. Returns
 * how many those are.
 */
static Size load_values(RadixSort *sort, SortItem *items, Size count, const SortField *by)
{
    const PackedField field = *by->field;
    SortItem *nulls = sort->spare;
    Size kept = 0;

    for (Size i = 0; i < count; i++) {
        const char *row = items[i].row;

        if (i + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(items[i + PREFETCH_DISTANCE].row);
            __builtin_prefetch(items[i + PREFETCH_DISTANCE].row + field.offset);
        }
        if (packed_is_null(&field, row))
            nulls[i - kept] = items[i];
        else
            items[kept++] = (SortItem){.key = packed_value(&field, row), .row = row};
        sort_poll_at(i, sort->poll);
    }
    note_work(sort, count % SORT_POLL_ITEMS);
    if (kept == count)
        return 0;
    if (by->key.nulls_first)
        memmove(items + count - kept, items, sizeof(SortItem) * kept);
    memcpy(by->key.nulls_first ? items : items + kept, nulls, sizeof(SortItem) * (count - kept));
    return count - kept;
}

/* Replaces numerics by words, if all fit in 64 bits at the greatest of their scales. */
static bool scale_numerics(RadixSort *sort, SortItem *items, Size count)
{
    SortItem *decimals = sort->spare;
    int greatest = 0;

    for (Size i = 0; i < count; i++) {
        int scale;

        if (!numeric_to_decimal(items[i].key, (int64 *)&decimals[i].key, &scale))
            return false;
        decimals[i].payload = scale;
        greatest = Max(greatest, scale);
        note_work(sort, 1);
    }
    for (Size i = 0; i < count; i++)
        if (pg_mul_s64_overflow((int64)decimals[i].key,
                                (int64)decimal_powers[greatest - decimals[i].payload],
                                (int64 *)&decimals[i].key))
            return false;
    for (Size i = 0; i < count; i++)
        items[i].key = sort_word(&sort_key_of_integers.info, decimals[i].key);
    return true;
}

/*
 * Numbers the values that differ in their bytes, and leaves each item's number in the spare item at
 * its place. NULL if there are too many.
 */
static const Interner *number_values(RadixSort *sort, const SortItem *items, Size count, int k)
{
    KeyState *state = &sort->keys[k];
    Size most = Min(MAX_RANKS, count / ROWS_PER_RANK + 1);
    Datum values[RANK_BATCH];
    uint32 numbers[RANK_BATCH];

    if (state->distinct == NULL) {
        type_info_for_equality(&state->by_bytes, sort->order->by[k].key.info.type, InvalidOid,
                               InvalidOid);
        state->distinct = interner_create(&state->by_bytes);
    }
    interner_reset(state->distinct);
    for (Size first = 0, batch; first < count; first += batch) {
        batch = Min(Min(RANK_BATCH, most + 1), count - first);
        for (Size i = 0; i < batch; i++)
            values[i] = items[first + i].key;
        interner_lookup(state->distinct, values, (int)batch, true, numbers);
        if (state->distinct->count > most || interner_bytes(state->distinct) > MAX_RANK_BYTES)
            return NULL;
        for (Size i = 0; i < batch; i++)
            sort->spare[first + i].index = numbers[i];
        note_work(sort, batch);
    }
    return state->distinct;
}

static int compare_values(const void *a, const void *b, void *info)
{
    return type_info_compare(info, ((const SortItem *)a)->key, ((const SortItem *)b)->key);
}

/* Replaces the values by their ranks, unless too many are distinct. */
static pg_noinline bool rank_values(RadixSort *sort, SortItem *items, Size count, int k)
{
    TypeInfo *info = &sort->order->by[k].key.info;
    const Interner *distinct = number_values(sort, items, count, k);

    if (distinct == NULL)
        return false;

    SortItem *sorted = palloc(sizeof(SortItem) * distinct->count);
    uint32 *ranks = palloc(sizeof(uint32) * distinct->count);
    uint32 rank = 0;

    for (uint32 i = 0; i < distinct->count; i++)
        sorted[i] = (SortItem){.key = distinct->values[i], .index = i};
    qsort_interruptible(sorted, distinct->count, sizeof(SortItem), compare_values, info);
    for (uint32 i = 0; i < distinct->count; i++) {
        rank += i > 0 && compare_values(&sorted[i - 1], &sorted[i], info) != 0;
        ranks[sorted[i].index] = rank;
    }
    for (Size i = 0; i < count; i++)
        items[i].key = ranks[sort->spare[i].index];
    pfree(ranks);
    pfree(sorted);
    return true;
}

static inline int compare_items(const SortItem *a, const SortItem *b, RadixSort *sort)
{
    int k = sort->quicksort_key;
    SortSupport support = sort->keys[k].abbreviation;
    int result = sort->order->by[k].key.descending ? support->comparator(b->key, a->key, support)
                                                   : support->comparator(a->key, b->key, support);

    note_work(sort, 1);
    if (result != 0)
        return result;
    return row_order_compare(sort->order, k + (support->abbrev_converter == NULL), a->row, b->row);
}

#define ST_SORT quicksort_items
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b, sort) compare_items(a, b, sort)
#define ST_COMPARE_ARG_TYPE RadixSort
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sorts on this key, by the type's abbreviated keys if it has them, and on all later ones. */
static void sort_by_comparing(RadixSort *sort, SortItem *items, Size count, int k)
{
    SortSupport support = sort->keys[k].abbreviation;

    if (support == NULL)
        support = sort->keys[k].abbreviation =
            type_info_sort_support(&sort->order->by[k].key.info, true);
    for (Size i = 0; support->abbrev_converter != NULL && i < count; i++) {
        items[i].key = support->abbrev_converter(items[i].key, support);
        note_work(sort, 1);
    }
    sort->quicksort_key = k;
    quicksort_items(items, count, sort);
}

/* Loads the next key's words into the spare items. False if it has none, or a NULL. */
static bool load_next_words(RadixSort *sort, const SortItem *items, Size count, const SortField *by)
{
    const PackedField field = *by->field;
    uint64 flip = by->key.descending ? PG_UINT64_MAX : 0;
    bool any_null = false;

    if (!sort_has_words(&by->key.info))
        return false;
    for (Size i = 0; i < count; i++) {
        any_null |= packed_is_null(&field, items[i].row);
        sort->spare[i].key = sort_word(&by->key.info, packed_value(&field, items[i].row)) ^ flip;
        sort_poll_at(i, sort->poll);
    }
    note_work(sort, count % SORT_POLL_ITEMS);
    return !any_null;
}

/* The least key, and how many bits the distance to the greatest takes. */
static int measure_keys(const SortItem *items, Size count, uint64 *least)
{
    uint64 low = PG_UINT64_MAX;
    uint64 high = 0;

    for (Size i = 0; i < count; i++) {
        low = Min(low, items[i].key);
        high = Max(high, items[i].key);
    }
    *least = low;
    return high == low ? 0 : pg_leftmost_one_pos64(high - low) + 1;
}

/*
 * Fills the bits that the items' words leave free with those of the keys after k, which saves
 * sorting many small groups one by one. Returns the last key that the words then hold whole.
 */
static int pack_next_keys(RadixSort *sort, SortItem *items, Size count, int k)
{
    for (; count >= PACKING_ROWS && k + 1 < sort->order->count; k++) {
        uint64 least;
        uint64 next_least;
        int room = 64 - measure_keys(items, count, &least);

        if (room < PACKING_BITS || !load_next_words(sort, items, count, &sort->order->by[k + 1]))
            break;

        int bits = measure_keys(sort->spare, count, &next_least);
        int kept = Min(bits, Min(room, 63));

        for (Size i = 0; i < count; i++)
            items[i].key =
                (items[i].key - least) << kept | (sort->spare[i].key - next_least) >> (bits - kept);
        if (kept < bits)
            break;
    }
    return k;
}

/* Sorts items whose keys are the values of key k. */
static void sort_values(RadixSort *sort, SortItem *items, Size count, int k, uint32 depth)
{
    const SortKey *key = &sort->order->by[k].key;
    const TypeInfo *info = &key->info;
    bool by_bytes =
        (info->order == COMPARE_BYTES || info->order == COMPARE_PADDED) && depth < MAX_STRING_DEPTH;
    uint64 flip = key->descending ? PG_UINT64_MAX : 0;

    if (sort_has_words(info)) {
        for (Size i = 0; i < count; i++)
            items[i].key = sort_word(info, items[i].key);
    } else if (by_bytes) {
        for (Size i = 0; i < count; i++)
            items[i].key =
                string_sort_key(compared_bytes(info->order, items[i].key, info->length), depth);
    } else if (!(info->order == COMPARE_NUMERIC && scale_numerics(sort, items, count)) &&
               !rank_values(sort, items, count, k)) {
        sort_by_comparing(sort, items, count, k);
        return;
    }
    for (Size i = 0; flip != 0 && i < count; i++)
        items[i].key ^= flip;
    if (!by_bytes)
        k = pack_next_keys(sort, items, count, k);
    item_sort(items, sort->spare, count, sort->poll);
    if (!by_bytes && k + 1 == sort->order->count)
        return;

    for (Size first = 0, end; first < count; first = end) {
        bool continues = by_bytes && (uint8)(items[first].key ^ flip) == STRING_KEY_CONTINUES;

        end = item_sort_tie_end(items, first, count);
        if (end - first > 1)
            sort_on_key(sort, items + first, end - first, continues ? k : k + 1,
                        continues ? depth + STRING_KEY_BYTES : 0);
    }
}

/* Sorts items that agree in the keys before k, and in `depth` bytes of that one. */
static void sort_on_key(RadixSort *sort, SortItem *items, Size count, int k, uint32 depth)
{
    if (k == sort->order->count)
        return;
    if (count <= INSERTION_ROWS) {
        insertion_sort_rows(sort->order, items, count, k);
        note_work(sort, count);
        return;
    }
    check_stack_depth();

    const SortField *by = &sort->order->by[k];
    Size nulls = load_values(sort, items, count, by);

    if (count - nulls > 1)
        sort_values(sort, by->key.nulls_first ? items + nulls : items, count - nulls, k, depth);
    if (nulls > 1)
        sort_on_key(sort, by->key.nulls_first ? items : items + count - nulls, nulls, k + 1, 0);
}

void radix_sort(const RowOrder *order, SortItem *items, SortItem *spare, Size count,
                void (*poll)(void))
{
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "append_delta radix sort",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    RadixSort sort = {.order = order,
                      .spare = spare,
                      .poll = poll,
                      .keys = palloc0(sizeof(KeyState) * order->count)};

    sort_on_key(&sort, items, count, 0, 0);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
}
