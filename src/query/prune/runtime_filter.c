/* A bitmap of a join's keys: a bit for each integer where they lie close, or else for a hash. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/typcache.h"

#include "query/prune/bloom_dict_probe.h"
#include "query/prune/runtime_filter.h"

#define BITS_PER_KEY 32
#define SMALL_BITMAP_BITS (1 << 20)
#define TRIAL_ROWS (UINT64CONST(16) * VECTOR_ROWS)

typedef enum KeyTest {
    KEYS_RANGE,
    KEYS_DENSE,
    KEYS_SPARSE,
    KEYS_HASHED
} KeyTest;

struct RuntimeFilter {
    KeyTest test;
    AttrNumber column;
    uint64 low; /* integers lie from here to low + span, modulo 2^64 */
    uint64 span;
    int shift; /* leaves the bits of a product that pick a place in the bitmap */
    uint64 *bits;
    FmgrInfo *hash;
    Oid collation;
    uint64 tested;
    uint64 passed;
};

static inline uint64 scatter(const RuntimeFilter *filter, uint64 value)
{
    return value * UINT64CONST(0x9E3779B97F4A7C15) >> filter->shift;
}

static inline bool has_bit(const RuntimeFilter *filter, uint64 place)
{
    return filter->bits[place / 64] >> place % 64 & 1;
}

static void set_bit(RuntimeFilter *filter, uint64 place)
{
    filter->bits[place / 64] |= UINT64CONST(1) << place % 64;
}

static RuntimeFilter *make_filter(const ZoneComparison *equality, KeyTest test)
{
    RuntimeFilter *filter = palloc0(sizeof(RuntimeFilter));

    filter->test = test;
    filter->column = equality->column->column.attnum;
    filter->collation = equality->column->column.info.collation;
    return filter;
}

RuntimeFilter *runtime_filter_of_range(const ZoneComparison *equality, Datum low, Datum high)
{
    if (equality->kind != COMPARE_INTEGER || (int64)low > (int64)high)
        return NULL;

    RuntimeFilter *filter = make_filter(equality, KEYS_RANGE);

    filter->low = low;
    filter->span = high - low;
    return filter;
}

static uint64 size_for_hashes(RuntimeFilter *filter, int keys)
{
    uint64 bits = pg_nextpower2_64((uint64)keys * BITS_PER_KEY + 64);

    filter->shift = 64 - pg_leftmost_one_pos64(bits);
    return bits;
}

static RuntimeFilter *filter_integers(const ZoneComparison *equality)
{
    const Datum *keys = equality->values;
    RuntimeFilter *filter = runtime_filter_of_range(equality, keys[0], keys[equality->count - 1]);
    uint64 bits = size_for_hashes(filter, equality->count);
    bool dense = filter->span < Max(bits, SMALL_BITMAP_BITS);

    filter->test = dense ? KEYS_DENSE : KEYS_SPARSE;
    filter->bits = palloc0(sizeof(uint64) * ((dense ? filter->span : bits) / 64 + 1));
    for (int i = 0; i < equality->count; i++)
        set_bit(filter, dense ? keys[i] - filter->low : scatter(filter, keys[i]));
    return filter;
}

static inline uint64 hashed_place(const RuntimeFilter *filter, FmgrInfo *hash, Datum value)
{
    return scatter(filter, DatumGetUInt32(FunctionCall1Coll(hash, filter->collation, value)));
}

RuntimeFilter *runtime_filter_of_set(const ZoneComparison *equality)
{
    if (equality->count == 0)
        return NULL;
    if (equality->kind == COMPARE_INTEGER)
        return filter_integers(equality);

    Oid function = zone_comparison_hash_function(equality);
    FmgrInfo hash;

    if (!OidIsValid(function))
        return NULL;

    RuntimeFilter *filter = make_filter(equality, KEYS_HASHED);

    fmgr_info(function, &hash);
    filter->hash = &lookup_type_cache(equality->column->column.info.type, TYPECACHE_HASH_PROC_FINFO)
                        ->hash_proc_finfo;
    filter->bits = palloc0(size_for_hashes(filter, equality->count) / 8);
    for (int i = 0; i < equality->count; i++) {
        CHECK_FOR_INTERRUPTS();
        set_bit(filter, hashed_place(filter, &hash, equality->values[i]));
    }
    return filter;
}

AttrNumber runtime_filter_column(const RuntimeFilter *filter)
{
    return filter->column;
}

bool runtime_filter_pays(const RuntimeFilter *filter)
{
    return filter->test != KEYS_HASHED || filter->tested < TRIAL_ROWS ||
           filter->passed < filter->tested / 2;
}

static pg_attribute_always_inline bool matches(const RuntimeFilter *filter, KeyTest test, Datum key)
{
    uint64 offset = key - filter->low;

    if (test == KEYS_HASHED)
        return has_bit(filter, hashed_place(filter, filter->hash, key));
    if (test == KEYS_SPARSE)
        return has_bit(filter, scatter(filter, key));
    return (offset <= filter->span) &
           (test == KEYS_RANGE || has_bit(filter, Min(offset, filter->span)));
}

/* A NULL's value is arbitrary, and letting it through does no harm. */
static pg_attribute_always_inline int select_integers(const RuntimeFilter *filter, KeyTest test,
                                                      const Datum *keys, const Selection *rows,
                                                      uint16 *out)
{
    const RuntimeFilter local = *filter;
    Selection given = *rows;
    int count = 0;

    for (int i = 0; i < given.count; i++) {
        int row = selection_row(&given, i);

        out[count] = (uint16)row;
        count += matches(&local, test, keys[row]);
    }
    return count;
}

static int select_any(const RuntimeFilter *filter, const Vector *keys, const Selection *rows,
                      uint16 *out)
{
    DecimalBuffer buffer;
    int count = 0;

    for (int i = 0; i < rows->count; i++) {
        int row = selection_row(rows, i);

        if (!vector_is_null(keys, row) &&
            matches(filter, filter->test, vector_datum(keys, row, &buffer)))
            out[count++] = (uint16)row;
    }
    return count;
}

Selection runtime_filter_apply(RuntimeFilter *filter, const Vector *keys, const Selection *rows,
                               uint16 *out)
{
    int count;

    if (keys->form == VECTOR_CONSTANT && keys->nulls == NULL)
        return matches(filter, filter->test, keys->values[0]) ? *rows : (Selection){0, NULL};
    if (keys->form != VECTOR_FLAT || filter->test == KEYS_HASHED)
        count = select_any(filter, keys, rows, out);
    else if (filter->test == KEYS_DENSE)
        count = select_integers(filter, KEYS_DENSE, keys->values, rows, out);
    else if (filter->test == KEYS_SPARSE)
        count = select_integers(filter, KEYS_SPARSE, keys->values, rows, out);
    else
        count = select_integers(filter, KEYS_RANGE, keys->values, rows, out);
    filter->tested += rows->count;
    filter->passed += count;
    return count == rows->count ? *rows : (Selection){count, out};
}
