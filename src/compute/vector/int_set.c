/* A few keys are tried one by one, close ones are flagged in an array, and others are hashed. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "compute/vector/int_set.h"
#include "compute/vector/type_info.h"

/* Up to this many keys are each tested in a pass of their own. */
#define FEW_KEYS 5
#define MOST_TABLE_BYTES 65536

struct IntSet {
    int count;
    int64 *keys;  /* ascending */
    uint8 *table; /* for each integer from the first key to the last, and then a zero */
    int64 *slots; /* or else a hash table, with the first key in its empty slots */
    int shift;
};

static int compare_keys(const void *a, const void *b, void *unused)
{
    return integers_compare(*(const int64 *)a, *(const int64 *)b);
}

static inline uint64 first_slot(const IntSet *set, int64 key)
{
    return ((uint64)key * HASH_MULTIPLIER) >> set->shift;
}

/* The slot that has the key, or an empty one. */
static inline int64 *find_slot(const IntSet *set, int64 key)
{
    uint64 slot = first_slot(set, key);

    while (set->slots[slot] != set->keys[0] && set->slots[slot] != key)
        slot = (slot + 1) & (PG_UINT64_MAX >> set->shift);
    return &set->slots[slot];
}

static void index_keys(IntSet *set)
{
    uint64 span = (uint64)set->keys[set->count - 1] - (uint64)set->keys[0];
    int bits = (int)pg_ceil_log2_32(set->count) + (set->count < 1024 ? 4 : 1);

    if (span < MOST_TABLE_BYTES) {
        set->table = palloc0(span + 2);
        for (int i = 0; i < set->count; i++)
            set->table[set->keys[i] - set->keys[0]] = 1;
        return;
    }
    set->shift = 64 - bits;
    set->slots = palloc_extended(sizeof(int64) << bits, MCXT_ALLOC_HUGE);
    for (size_t i = 0; i < (size_t)1 << bits; i++)
        set->slots[i] = set->keys[0];
    for (int i = 1; i < set->count; i++)
        *find_slot(set, set->keys[i]) = set->keys[i];
}

IntSet *int_set_create(int64 *keys, int count)
{
    IntSet *set = palloc0(sizeof(IntSet));

    qsort_interruptible(keys, count, sizeof(int64), compare_keys, NULL);
    set->keys = keys;
    set->count = count;
    if (count > FEW_KEYS)
        index_keys(set);
    return set;
}

/* How many keys are below this one. */
static int count_below(const IntSet *set, int128 key)
{
    int low = 0;
    int high = set->count;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (set->keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void look_up(IntSet set, const int64 *values, Rows *rows, RowMask *out)
{
    uint64 first = set.keys[0];
    uint64 outside = (uint64)set.keys[set.count - 1] - first + 1;
    uint8 found[VECTOR_ROWS] = {0};

    if (set.table && rows_dense(rows)) {
        for (int row = 0, end = rows->end; row < end; row++)
            found[row] = set.table[Min((uint64)values[row] - first, outside)];
    } else {
        foreach_row (row, rows, NULL)
            found[row] = set.table ? set.table[Min((uint64)values[row] - first, outside)]
                                   : *find_slot(&set, values[row]) == values[row] ||
                                         (uint64)values[row] == first;
    }
    mask_of_bytes(found, 1, rows->end, out);
}

void int_set_find(const IntSet *set, const int64 *values, int64 low, int64 high, Rows *rows,
                  RowMask *found)
{
    int first = count_below(set, low);
    int end = count_below(set, (int128)high + 1);

    if (end - first > FEW_KEYS) {
        look_up(*set, values, rows, found);
        return;
    }
    mask_fill(found, false);
    for (int i = first; i < end; i++) {
        RowMask equal;

        mask_of_range(values, set->keys[i], set->keys[i], rows, &equal);
        mask_unite(found, &equal);
    }
}
