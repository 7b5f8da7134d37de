/*
 * Sorts on one key field at a time: each record's value becomes a word, the words are radix
 * sorted, and each group of equal words goes on to the next field.
 *
 * Numbers are words as they are, and bytewise strings give seven bytes at a time. Values of any
 * other type are replaced by their ranks if few are distinct, which spares nearly all the calls of
 * a costly comparator; only if many are does a quicksort take over.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/sort/radix_sort.h"

#define RADIX_BITS 11
#define FEW_WORDS 24  /* are sorted by insertion */
#define FEW_RECORDS 6 /* likewise, by whole comparisons */
#define PREFETCH_AHEAD 16
#define POLL_WORK 65536

#define STRING_STEP 7
#define STRING_DEPTH 126 /* strings that agree this far are compared whole */

#define MOST_RANKS 65536
#define ROWS_PER_RANK 4

typedef struct Radix {
    const PackedKey *key;
    RadixItem *items;
    RadixItem *spare;
    void (*poll)(void);
    Size work; /* since the last poll */
    SortSupport abbreviations[MAX_SORT_FIELDS];
    int field; /* that the quicksort is on */
} Radix;

static void sort_field(Radix *radix, RadixItem *items, Size count, int field, int depth);

static inline void note_work(Radix *radix, Size work)
{
    radix->work += work;
    if (radix->work >= POLL_WORK) {
        radix->work = 0;
        radix->poll();
    }
}

static RadixItem *spare_for(const Radix *radix, const RadixItem *items)
{
    return radix->spare + (items - radix->items);
}

static inline void insert_words(RadixItem *items, Size count)
{
    for (Size i = 1; i < count; i++) {
        RadixItem item = items[i];
        Size place = i;

        for (; place > 0 && items[place - 1].word > item.word; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* Deals the items out by the highest bits in which their words differ, and recurses. */
static pg_noinline void sort_words(Radix *radix, RadixItem *items, Size count)
{
    uint64 low = items[0].word;
    uint64 high = low;
    bool sorted = true;

    for (Size i = 1; i < count; i++) {
        sorted &= items[i - 1].word <= items[i].word;
        low = Min(low, items[i].word);
        high = Max(high, items[i].word);
    }
    if (sorted)
        return;

    int bits = Min(RADIX_BITS, pg_leftmost_one_pos64(count) + 1);
    int shift = Max(0, pg_leftmost_one_pos64(high - low) + 1 - bits);
    int piles = (int)((high - low) >> shift) + 1;
    uint32 ends[(1 << RADIX_BITS) + 1];
    RadixItem *spare = spare_for(radix, items);

    memset(ends, 0, sizeof(uint32) * (piles + 1));
    for (Size i = 0; i < count; i++)
        ends[((items[i].word - low) >> shift) + 1]++;
    for (int pile = 1; pile < piles; pile++)
        ends[pile] += ends[pile - 1];
    for (Size i = 0; i < count; i++)
        spare[ends[(items[i].word - low) >> shift]++] = items[i];
    memcpy(items, spare, sizeof(RadixItem) * count);
    note_work(radix, count);

    for (Size pile = 0, first = 0; shift > 0 && first < count; first = ends[pile++]) {
        if (ends[pile] - first > FEW_WORDS)
            sort_words(radix, items + first, ends[pile] - first);
        else
            insert_words(items + first, ends[pile] - first);
    }
}

static void insert_records(const PackedKey *key, RadixItem *items, Size count, int field)
{
    for (Size i = 1; i < count; i++) {
        RadixItem item = items[i];
        Size place = i;

        for (; place > 0 && packed_compare(key, field, items[place - 1].record, item.record) > 0;
             place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* Loads the field's values as the words. Moves NULLs to the end, and returns how many are not. */
static Size load_values(Radix *radix, RadixItem *items, Size count, PackedField field)
{
    RadixItem *nulls = spare_for(radix, items);
    Size kept = 0;

    for (Size i = 0; i < count; i++) {
        const char *record = items[i].record;

        if (i + PREFETCH_AHEAD < count) {
            __builtin_prefetch(items[i + PREFETCH_AHEAD].record);
            __builtin_prefetch(items[i + PREFETCH_AHEAD].record + field.offset);
        }
        if (packed_is_null(&field, record))
            nulls[i - kept] = items[i];
        else
            items[kept++] = (RadixItem){packed_value(&field, record), record};
    }
    memcpy(items + kept, nulls, sizeof(RadixItem) * (count - kept));
    note_work(radix, count);
    return kept;
}

/* The next bytes of a string, and then how many it has left, up to one more than fit. */
static inline uint64 string_word(Datum value, int depth)
{
    const uint8 *bytes = (const uint8 *)VARDATA_ANY(DatumGetPointer(value)) + depth;
    Size left = VARSIZE_ANY_EXHDR(DatumGetPointer(value)) - depth;
    uint64 word = Min(left, STRING_STEP + 1);

    for (Size i = 0; i < Min(left, STRING_STEP); i++)
        word |= (uint64)bytes[i] << (56 - 8 * i);
    return word;
}

typedef struct Ranked {
    Datum value;
    uint32 id;
} Ranked;

static int compare_ranked(const void *a, const void *b, void *column)
{
    return type_info_compare(&((ZoneColumn *)column)->info, ((const Ranked *)a)->value,
                             ((const Ranked *)b)->value);
}

/*
 * Numbers the values that differ in their bytes, noting each item's number in its spare place.
 * Returns how many there are, or 0 if more than `most`.
 */
static uint32 number_values(Radix *radix, const RadixItem *items, Size count,
                            const ZoneColumn *column, Ranked *distinct, uint32 most)
{
    uint32 mask = pg_nextpower2_32(2 * most) - 1;
    uint32 *table = palloc0(sizeof(uint32) * (mask + 1));
    RadixItem *spare = spare_for(radix, items);
    uint32 found = 0;

    for (Size i = 0; i < count; i++) {
        Datum value = items[i].word;
        uint32 place = datum_image_hash(value, column->info.by_value, column->info.length) & mask;

        while (table[place] != 0 && !datum_image_eq(value, distinct[table[place] - 1].value,
                                                    column->info.by_value, column->info.length))
            place = (place + 1) & mask;
        if (table[place] == 0) {
            if (found == most) {
                found = 0;
                break;
            }
            distinct[found] = (Ranked){value, found};
            table[place] = ++found;
        }
        spare[i].word = table[place] - 1;
        note_work(radix, 1);
    }
    pfree(table);
    return found;
}

/* Replaces the values by their ranks, unless too many are distinct. */
static bool rank_values(Radix *radix, RadixItem *items, Size count, ZoneColumn *column)
{
    uint32 most = (uint32)Min(MOST_RANKS, count / ROWS_PER_RANK + 1);
    Ranked *distinct = palloc(sizeof(Ranked) * most);
    uint32 found = number_values(radix, items, count, column, distinct, most);

    if (found > 0) {
        const RadixItem *spare = spare_for(radix, items);
        uint32 *ranks = palloc(sizeof(uint32) * found);
        uint32 rank = 0;

        qsort_interruptible(distinct, found, sizeof(Ranked), compare_ranked, column);
        for (uint32 i = 0; i < found; i++) {
            rank += i > 0 && compare_ranked(&distinct[i - 1], &distinct[i], column) != 0;
            ranks[distinct[i].id] = rank;
        }
        for (Size i = 0; i < count; i++)
            items[i].word = ranks[spare[i].word];
        pfree(ranks);
    }
    pfree(distinct);
    return found > 0;
}

static inline int compare_items(const RadixItem *a, const RadixItem *b, Radix *radix)
{
    SortSupport support = radix->abbreviations[radix->field];
    int result = support->comparator(a->word, b->word, support);

    note_work(radix, 1);
    if (result != 0)
        return result;
    return packed_compare(radix->key, radix->field + (support->abbrev_converter == NULL), a->record,
                          b->record);
}

#define ST_SORT quicksort_items
#define ST_ELEMENT_TYPE RadixItem
#define ST_COMPARE(a, b, radix) compare_items(a, b, radix)
#define ST_COMPARE_ARG_TYPE Radix
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sorts on this field, by the type's abbreviated keys if it has them, and on all later ones. */
static void sort_by_comparing(Radix *radix, RadixItem *items, Size count, int field)
{
    SortSupport support = radix->abbreviations[field];

    if (support == NULL) {
        const ZoneColumn *column = radix->key->columns[field];

        support = radix->abbreviations[field] = palloc0(sizeof(SortSupportData));
        support->ssup_cxt = CurrentMemoryContext;
        support->ssup_collation = column->info.collation;
        support->abbreviate = true;
        PrepareSortSupportFromOrderingOp(
            lookup_type_cache(column->info.type, TYPECACHE_LT_OPR)->lt_opr, support);
    }
    for (Size i = 0; support->abbrev_converter != NULL && i < count; i++) {
        items[i].word = support->abbrev_converter(items[i].word, support);
        note_work(radix, 1);
    }
    radix->field = field;
    quicksort_items(items, count, radix);
}

/* Sorts items whose words are the field's values. */
static void sort_values(Radix *radix, RadixItem *items, Size count, int field, int depth)
{
    ZoneColumn *column = radix->key->columns[field];
    bool by_bytes = zone_order_is_bytewise(column) && depth < STRING_DEPTH;

    if (radix_has_words(column)) {
        for (Size i = 0; i < count; i++)
            items[i].word = radix_word(column, items[i].word);
    } else if (by_bytes) {
        for (Size i = 0; i < count; i++)
            items[i].word = string_word(items[i].word, depth);
    } else if (!rank_values(radix, items, count, column)) {
        sort_by_comparing(radix, items, count, field);
        return;
    }
    sort_words(radix, items, count);
    if (!by_bytes && field + 1 == radix->key->count)
        return;

    for (Size first = 0, end; first < count; first = end) {
        uint64 word = items[first].word;
        bool goes_on = by_bytes && (uint8)word > STRING_STEP;

        for (end = first + 1; end < count && items[end].word == word;)
            end++;
        if (end - first > 1)
            sort_field(radix, items + first, end - first, goes_on ? field : field + 1,
                       goes_on ? depth + STRING_STEP : 0);
    }
}

/* Sorts items that agree in the earlier fields, and in `depth` bytes of this one. */
static void sort_field(Radix *radix, RadixItem *items, Size count, int field, int depth)
{
    if (field == radix->key->count)
        return;
    if (count <= FEW_RECORDS) {
        insert_records(radix->key, items, count, field);
        note_work(radix, count);
        return;
    }

    Size values = load_values(radix, items, count, *radix->key->fields[field]);

    if (values > 1)
        sort_values(radix, items, values, field, depth);
    sort_field(radix, items + values, count - values, field + 1, 0);
}

void radix_sort(const PackedKey *key, RadixItem *items, RadixItem *spare, Size count,
                void (*poll)(void))
{
    Radix radix = {.key = key, .items = items, .spare = spare, .poll = poll};
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta radix", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);

    Assert(count <= PG_UINT32_MAX);
    sort_field(&radix, items, count, 0, 0);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
}

void radix_check_interrupts(void)
{
    CHECK_FOR_INTERRUPTS();
}

void radix_sort_words(RadixItem *items, Size count)
{
    if (count == 0)
        return;

    Radix radix = {
        .items = items, .spare = palloc(count * sizeof(RadixItem)), .poll = radix_check_interrupts};

    sort_words(&radix, items, count);
    pfree(radix.spare);
}
