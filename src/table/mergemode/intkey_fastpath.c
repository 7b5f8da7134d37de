/*
 * Sorts the newcomers' bare keys, which finds those that repeat and lets the backbone be searched
 * in order. Contested keys are kept as bits of their hashes: a row that is mistaken for contested
 * is merely reckoned like any other.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "codec/base/hashing.h"
#include "storage/segment/row_marks.h"
#include "table/mergemode/intkey_fastpath.h"
#include "compute/sort/radix_sort.h"

#define BITS_PER_ROW 8
#define BYTES_PER_ROW (2 * sizeof(RadixItem) + 2 * BITS_PER_ROW / 8)

struct IntKeyFastPath {
    const ZoneColumn *key;
    RadixItem *items; /* whose words are the keys */
    Size count;
    uint64 *contested;
    int shift; /* leaves the bits of a product that pick one in `contested` */
    uint16 sifted[VECTOR_ROWS];
};

/* False if the backbone's versions have no known bound. */
static bool find_ceiling(MergeRule *rule, const MergeInput *members, int count, Change *ceiling)
{
    uint64 sequence = 0;

    *ceiling = (Change){.version_is_null = true};
    for (const MergeInput *member = members; member < members + count; member++) {
        if (!member->in_backbone)
            continue;
        if (!member->has_ceiling || !cluster_key_range_is_whole(&rule->order, &member->range))
            return false;
        sequence = Max(sequence, member->ceiling.sequence);
        if (merge_rules_compare_versions(rule, &member->ceiling, ceiling) > 0)
            *ceiling = member->ceiling;
    }
    ceiling->sequence = sequence;
    return true;
}

static bool outranks(MergeRule *rule, const MergeInput *member, const Change *ceiling)
{
    return member->entry->kind == ENTRY_SEGMENT && !member->in_backbone &&
           (member->entry->flags & (ENTRY_ALL_SHOW | ENTRY_HAS_RESETS)) == ENTRY_ALL_SHOW &&
           member->floor.sequence > ceiling->sequence &&
           merge_rules_compare_versions(rule, &member->floor, ceiling) >= 0;
}

IntKeyFastPath *intkey_fastpath_choose(MergeRule *rule, MergeInput *members, int count, Size memory)
{
    uint64 rows = 0;
    uint64 other_rows = 0;
    Change ceiling;

    if (rule->mode != MERGE_MODE_REPLACING || rule->order.count != 1 ||
        rule->order.columns[0].order != ZONE_INTEGER ||
        !find_ceiling(rule, members, count, &ceiling))
        return NULL;
    for (const MergeInput *member = members; member < members + count; member++) {
        if (outranks(rule, member, &ceiling))
            rows += member->entry->rows;
        else if (!member->in_backbone)
            other_rows += member->entry->rows;
    }
    if (rows <= other_rows || rows > Min(memory, MaxAllocSize) / BYTES_PER_ROW)
        return NULL;
    for (MergeInput *member = members; member < members + count; member++)
        member->is_newcomer = outranks(rule, member, &ceiling);

    IntKeyFastPath *newcomers = palloc(sizeof(IntKeyFastPath));
    uint64 bits = pg_nextpower2_64(Max(rows * BITS_PER_ROW, 64));

    newcomers->key = &rule->order.columns[0];
    newcomers->items = palloc(rows * sizeof(RadixItem));
    newcomers->count = 0;
    newcomers->contested = palloc0(bits / 8);
    newcomers->shift = 64 - pg_leftmost_one_pos64(bits);
    return newcomers;
}

static inline uint64 word_at(const IntKeyFastPath *newcomers, const Vector *keys, int row)
{
    return radix_word(newcomers->key, keys->values[keys->form == VECTOR_CONSTANT ? 0 : row]);
}

static inline uint32 bit_of(const IntKeyFastPath *newcomers, uint64 word)
{
    return (uint32)(word * HASH_MULTIPLIER >> newcomers->shift);
}

void intkey_fastpath_add(IntKeyFastPath *newcomers, const Vector *keys, const Selection *rows)
{
    RadixItem *item = newcomers->items + newcomers->count;

    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (!vector_is_null(keys, row))
            *item++ = (RadixItem){word_at(newcomers, keys, row), NULL};
    }
    newcomers->count = item - newcomers->items;
}

void intkey_fastpath_contest(IntKeyFastPath *newcomers, const Vector *keys, const Selection *rows)
{
    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (!vector_is_null(keys, row))
            row_bitmap_set(newcomers->contested, bit_of(newcomers, word_at(newcomers, keys, row)));
    }
}

void intkey_fastpath_seal(IntKeyFastPath *newcomers)
{
    const RadixItem *items = newcomers->items;

    radix_sort_words(newcomers->items, newcomers->count);
    for (Size i = 1; i < newcomers->count; i++)
        if (items[i].word == items[i - 1].word)
            row_bitmap_set(newcomers->contested, bit_of(newcomers, items[i].word));
}

Selection intkey_fastpath_sift(IntKeyFastPath *newcomers, const Vector *keys, const Selection *rows,
                               SpillableBitmap *flips, RowId first)
{
    int count = 0;

    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (vector_is_null(keys, row) ||
            row_bitmap_test(newcomers->contested, bit_of(newcomers, word_at(newcomers, keys, row))))
            newcomers->sifted[count++] = (uint16)row;
        else
            spillable_bitmap_add(flips, first + row);
    }
    return (Selection){count, newcomers->sifted};
}

/* The place of the first key that is not below this word. */
static Size search(const IntKeyFastPath *newcomers, uint64 word)
{
    Size place = 0;

    for (Size left = newcomers->count; left > 0; left /= 2)
        place += newcomers->items[place + (left - 1) / 2].word < word ? (left + 1) / 2 : 0;
    return place;
}

void intkey_fastpath_hide(const IntKeyFastPath *newcomers, BaseRun *backbone,
                          const MergeInput *member, uint64 *bitmap)
{
    const KeyRange *range = &member->range;
    uint64 zero = radix_word(newcomers->key, 0);
    uint64 high =
        range->high.nulls[0] ? PG_UINT64_MAX : radix_word(newcomers->key, range->high.values[0]);
    KeyBound key = {.count = 1};

    if (range->low.nulls[0])
        return;
    for (Size i = search(newcomers, radix_word(newcomers->key, range->low.values[0]));
         i < newcomers->count && newcomers->items[i].word <= high; i++) {
        CHECK_FOR_INTERRUPTS();
        base_run_open(backbone, member);
        key.values[0] = newcomers->items[i].word - zero;
        base_run_hide_key(backbone, &key, bitmap);
    }
}
