/* What zone maps, Bloom filters and dictionaries say about one comparison: see comparison.h. */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"
#include "scan/comparison.h"
#include "storage/bloom.h"
#include "vector/ordering.h"

/* No time zone has ever stepped by more. */
#define LONGEST_ZONE_STEP (25 * USECS_PER_HOUR)

/* With more values than this, false positives leave a Bloom filter nothing to skip. */
#define MOST_BLOOM_PROBES 1024

/* A dictionary is decoded for a test only if that is a small part of the reading at stake. */
#define ROWS_PER_ENTRY_TESTED 4

Outcomes outcomes_not(Outcomes a)
{
    return (a & MAY_BE_NULL) | (a & MAY_BE_TRUE ? MAY_BE_FALSE : 0) |
           (a & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
}

Outcomes outcomes_and(Outcomes a, Outcomes b)
{
    bool neither_false = (a & ~MAY_BE_FALSE) && (b & ~MAY_BE_FALSE);

    return (a & b & MAY_BE_TRUE) | ((a | b) & MAY_BE_FALSE) |
           (neither_false ? (a | b) & MAY_BE_NULL : 0);
}

Outcomes outcomes_or(Outcomes a, Outcomes b)
{
    return outcomes_not(outcomes_and(outcomes_not(a), outcomes_not(b)));
}

bool comparison_allows_cast(Oid function)
{
    switch (function) {
    case F_INT4_INT2:
    case F_INT8_INT2:
    case F_INT8_INT4:
    case F_NUMERIC_INT2:
    case F_NUMERIC_INT4:
    case F_NUMERIC_INT8:
    case F_FLOAT8_INT2:
    case F_FLOAT8_INT4:
    case F_FLOAT8_INT8:
    case F_FLOAT8_FLOAT4:
    case F_DATE_TIMESTAMP:
    case F_DATE_TIMESTAMPTZ:
        return true;
    default:
        return false;
    }
}

static bool is_deterministic(Oid collation)
{
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

static bool is_plain_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Sets the sides and the value's type if the operator is in the family and takes `left`. */
static bool find_in_family(Comparison *comparison, Oid family, Oid left)
{
    static const uint8 sides[] = {
        [BTLessStrategyNumber] = SIDE_LESS,
        [BTLessEqualStrategyNumber] = SIDE_LESS | SIDE_EQUAL,
        [BTEqualStrategyNumber] = SIDE_EQUAL,
        [BTGreaterEqualStrategyNumber] = SIDE_GREATER | SIDE_EQUAL,
        [BTGreaterStrategyNumber] = SIDE_GREATER,
    };
    int strategy;
    Oid declared;

    if (!OidIsValid(family) || !op_in_opfamily(comparison->op, family))
        return false;
    get_op_opfamily_properties(comparison->op, family, false, &strategy, &declared,
                               &comparison->value_type);
    comparison->sides = sides[strategy];
    comparison->same_type = comparison->value_type == left;
    return declared == left;
}

static CompareMethod choose_method(Comparison *comparison, const TypeCacheEntry *type)
{
    const ZoneColumn *column = &comparison->column->column;
    Oid left = type->btree_opintype;
    Oid right = comparison->value_type;
    bool cast = OidIsValid(comparison->cast.fn_oid);

    if (!cast && column->order == ZONE_INTEGER &&
        (left == right || (is_plain_integer(left) && is_plain_integer(right))))
        return COMPARE_INTEGERS;
    if (column->is_string && left == right &&
        (left == BYTEAOID || ordering_is_bytewise(comparison->collation) ||
         (comparison->sides == SIDE_EQUAL && is_deterministic(comparison->collation))))
        return COMPARE_BYTES;

    Oid function = get_opfamily_proc(type->btree_opf, left, right, BTORDER_PROC);

    if (column->order == ZONE_UNORDERED || !OidIsValid(function) ||
        (OidIsValid(column->collation) && comparison->collation != column->collation))
        return COMPARE_NOTHING;
    fmgr_info(function, &comparison->compare);
    comparison->zone_skew = comparison->cast.fn_oid == F_DATE_TIMESTAMPTZ ||
                            (left == TIMESTAMPOID && right == TIMESTAMPTZOID);
    return COMPARE_BY_FUNCTION;
}

bool comparison_init(Comparison *comparison, ViewColumn *column, Oid cast, Oid op, Oid collation)
{
    Oid left = OidIsValid(cast) ? get_func_rettype(cast) : column->column.type;
    TypeCacheEntry *type = lookup_type_cache(left, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_EQ_OPR);

    *comparison = (Comparison){.column = column, .op = op, .collation = collation};
    if (OidIsValid(cast))
        fmgr_info(cast, &comparison->cast);
    if (find_in_family(comparison, type->btree_opf, type->btree_opintype)) {
        comparison->method = choose_method(comparison, type);
    } else if (type->btree_opintype == TEXTOID && column->column.is_string &&
               find_in_family(comparison, TEXT_PATTERN_BTREE_FAM_OID, TEXTOID)) {
        comparison->method = COMPARE_BYTES;
    } else if (op == type->eq_opr) {
        comparison->sides = SIDE_EQUAL;
        comparison->value_type = left;
    } else {
        return false;
    }
    return (comparison->method != COMPARE_NOTHING || comparison->sides == SIDE_EQUAL) &&
           op_strict(op);
}

/* Compares something of the column's type, after its cast, with a value. */
static inline int compare(Comparison *comparison, Datum left, Datum value)
{
    if (comparison->method == COMPARE_INTEGERS)
        return ((int64)left > (int64)value) - ((int64)left < (int64)value);
    if (comparison->method == COMPARE_BYTES)
        return zone_compare_bytes(left, value);
    return DatumGetInt32(
        FunctionCall2Coll(&comparison->compare, comparison->collation, left, value));
}

static int compare_values(const void *a, const void *b, void *comparison)
{
    return compare(comparison, *(const Datum *)a, *(const Datum *)b);
}

void comparison_set_values(Comparison *comparison, Datum *values, int count, bool has_null)
{
    comparison->values = values;
    comparison->count = count;
    comparison->has_null = has_null;
    comparison->hashed = false;
    comparison->sorted = comparison->sides == SIDE_EQUAL && !comparison->all &&
                         comparison->method != COMPARE_NOTHING &&
                         (comparison->same_type || comparison->method == COMPARE_INTEGERS);
    if (comparison->sorted)
        qsort_interruptible(values, count, sizeof(Datum), compare_values, comparison);
}

static Datum plain_copy(Datum value, int16 length, bool by_value)
{
    /* A function may leave anything in the bits that its result type does not use. */
    if (by_value && length == sizeof(int32))
        return Int32GetDatum(DatumGetInt32(value));
    if (by_value && length == sizeof(int16))
        return Int16GetDatum(DatumGetInt16(value));
    return length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
                        : datumCopy(value, by_value, length);
}

void comparison_copy_values(Comparison *comparison, const Datum *values, int count)
{
    const ZoneColumn *column = &comparison->column->column;
    Datum *copies = palloc_extended(sizeof(Datum) * count, MCXT_ALLOC_HUGE);
    int16 length = column->length;
    bool by_value = column->by_value;

    /* An operator's declared type may be polymorphic, but then both sides have the column's. */
    if (OidIsValid(comparison->cast.fn_oid) || !comparison->same_type)
        get_typlenbyval(comparison->value_type, &length, &by_value);
    for (int i = 0; i < count; i++)
        copies[i] = plain_copy(values[i], length, by_value);
    comparison_set_values(comparison, copies, count, false);
}

void comparison_set_sample(Comparison *comparison, Datum value)
{
    TypeCacheEntry *type =
        lookup_type_cache(comparison->column->column.type, TYPECACHE_EQ_OPR | TYPECACHE_CMP_PROC);

    if (comparison->method == COMPARE_BY_FUNCTION)
        fmgr_info(type->cmp_proc, &comparison->compare);
    comparison->cast.fn_oid = InvalidOid;
    comparison->op = type->eq_opr;
    comparison->same_type = true;
    comparison_copy_values(comparison, &value, 1);
}

static bool shift_time(Datum *bound, int64 step)
{
    Timestamp time = DatumGetTimestamp(*bound);

    /* Keeps clear of the ends of the range, where the conversion itself could fail. */
    if (time < MIN_TIMESTAMP + 3 * LONGEST_ZONE_STEP ||
        time > END_TIMESTAMP - 3 * LONGEST_ZONE_STEP)
        return false;
    *bound = TimestampGetDatum(time + step);
    return true;
}

static Bounds comparable_bounds(Comparison *comparison, const Zone *zone)
{
    if (zone == NULL || comparison->method == COMPARE_NOTHING)
        return (Bounds){0};

    Bounds bounds = comparison->method == COMPARE_BYTES ? zone->bytewise : zone->ordered;

    if (comparison->zone_skew) {
        bounds.has_low = bounds.has_low && shift_time(&bounds.low, -LONGEST_ZONE_STEP);
        bounds.has_high = bounds.has_high && shift_time(&bounds.high, LONGEST_ZONE_STEP);
    }
    if (OidIsValid(comparison->cast.fn_oid) && bounds.has_low)
        bounds.low = FunctionCall1(&comparison->cast, bounds.low);
    if (OidIsValid(comparison->cast.fn_oid) && bounds.has_high)
        bounds.high = FunctionCall1(&comparison->cast, bounds.high);
    return bounds;
}

static Outcomes against_value(Comparison *comparison, const Bounds *bounds, Datum value)
{
    int low = bounds->has_low ? compare(comparison, bounds->low, value) : -1;
    int high = bounds->has_high ? compare(comparison, bounds->high, value) : 1;
    uint8 possible = (low < 0 ? SIDE_LESS : 0) | (low <= 0 && high >= 0 ? SIDE_EQUAL : 0) |
                     (high > 0 ? SIDE_GREATER : 0);

    return (possible & comparison->sides ? MAY_BE_TRUE : 0) |
           (possible & ~comparison->sides ? MAY_BE_FALSE : 0);
}

/* The place of the first sorted value that is not below `left`, or else of the last. */
static int search_values(Comparison *comparison, Datum left)
{
    int low = 0;
    int high = comparison->count - 1;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (compare(comparison, left, comparison->values[middle]) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The outcomes in rows that are not NULL, over the values that are not. */
static Outcomes against_values(Comparison *comparison, const Zone *zone)
{
    Bounds bounds = comparable_bounds(comparison, zone);
    Outcomes result = comparison->all ? MAY_BE_TRUE : MAY_BE_FALSE;

    if (comparison->count > 0 && (comparison->sorted || comparison->count == 1)) {
        int place = bounds.has_low ? search_values(comparison, bounds.low) : 0;

        return against_value(comparison, &bounds, comparison->values[place]);
    }
    for (int i = 0; i < comparison->count; i++) {
        Outcomes one = against_value(comparison, &bounds, comparison->values[i]);

        CHECK_FOR_INTERRUPTS();
        result = comparison->all ? outcomes_and(result, one) : outcomes_or(result, one);
    }
    return result;
}

static inline bool may_have_nulls(const Zone *zone)
{
    return zone == NULL || zone->nulls > 0;
}

static inline bool has_only_nulls(const Zone *zone)
{
    return zone != NULL && zone->nulls == zone->rows;
}

Outcomes comparison_outcomes(Comparison *comparison, const Zone *zone, bool absent)
{
    if (comparison->count == 0 && !comparison->has_null)
        return comparison->all ? MAY_BE_TRUE : MAY_BE_FALSE;
    if (has_only_nulls(zone))
        return MAY_BE_NULL;

    Outcomes result = absent ? MAY_BE_FALSE : against_values(comparison, zone);

    if (comparison->has_null)
        result = (comparison->all ? outcomes_and : outcomes_or)(result, MAY_BE_NULL);
    return result | (may_have_nulls(zone) ? MAY_BE_NULL : 0);
}

bool comparison_is_lookup(const Comparison *comparison)
{
    return comparison->sides == SIDE_EQUAL && !comparison->all && comparison->count > 0 &&
           !OidIsValid(comparison->cast.fn_oid);
}

Oid comparison_hash_function(const Comparison *comparison)
{
    const ZoneColumn *column = &comparison->column->column;
    TypeCacheEntry *type = lookup_type_cache(column->type, TYPECACHE_HASH_PROC);
    Oid left;
    Oid right;

    if (comparison->collation != column->collation &&
        !(is_deterministic(comparison->collation) && is_deterministic(column->collation)))
        return InvalidOid;
    if (!OidIsValid(type->hash_proc) || !op_in_opfamily(comparison->op, type->hash_opf) ||
        !get_op_hash_functions(comparison->op, &left, &right) || left != type->hash_proc)
        return InvalidOid;
    return right;
}

static void hash_values(Comparison *comparison, MemoryContext context)
{
    const ZoneColumn *column = &comparison->column->column;
    Oid function = comparison_hash_function(comparison);
    FmgrInfo hash;

    comparison->hashed = true;
    comparison->hashes = NULL;
    if (!OidIsValid(function) || comparison->count > MOST_BLOOM_PROBES)
        return;
    fmgr_info(function, &hash);
    comparison->hash_stamp = ordering_hash_stamp(column->type, column->collation);
    comparison->hashes = MemoryContextAlloc(context, sizeof(uint32) * comparison->count);
    for (int i = 0; i < comparison->count; i++)
        comparison->hashes[i] =
            DatumGetUInt32(FunctionCall1Coll(&hash, column->collation, comparison->values[i]));
}

bool comparison_in_bloom(Comparison *comparison, Segment *segment, MemoryContext context)
{
    const Part *part = segment_find(segment, PART_BLOOM, comparison->column->column.attnum);

    if (part == NULL)
        return true;
    if (!comparison->hashed)
        hash_values(comparison, context);
    return comparison->hashes == NULL || bloom_may_contain(segment, part, comparison->hash_stamp,
                                                           comparison->hashes, comparison->count);
}

static bool find_in_dictionary(const Comparison *comparison, Dictionary *dictionary)
{
    bool found = false;

    for (int i = 0; i < comparison->count && !found; i++) {
        const char *value = DatumGetPointer(comparison->values[i]);

        CHECK_FOR_INTERRUPTS();
        dictionary->find(dictionary, VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), &found);
    }
    return found;
}

bool comparison_in_dictionary(Comparison *comparison, Dictionary *dictionary, uint32 rows)
{
    if (comparison->method == COMPARE_BYTES && (uint32)comparison->count <= dictionary->count)
        return find_in_dictionary(comparison, dictionary);
    if (!comparison->sorted || dictionary->count > rows / ROWS_PER_ENTRY_TESTED)
        return true;

    const Datum *entries = dictionary_values(dictionary);

    for (uint32 i = 0; i < dictionary->count; i++) {
        int place = search_values(comparison, entries[i]);

        CHECK_FOR_INTERRUPTS();
        if (compare(comparison, entries[i], comparison->values[place]) == 0)
            return true;
    }
    return false;
}

/* Negative or positive if the bound lies before or after all strings with the prefix. */
static int compare_prefix(Datum bound, const char *prefix, size_t length)
{
    size_t available = VARSIZE_ANY_EXHDR(DatumGetPointer(bound));
    int result = memcmp(VARDATA_ANY(DatumGetPointer(bound)), prefix, Min(available, length));

    return result == 0 && available < length ? -1 : result;
}

Outcomes prefix_outcomes(const Zone *zone, const char *prefix, size_t length, bool exact)
{
    if (zone == NULL)
        return MAY_BE_ANYTHING;
    if (has_only_nulls(zone))
        return MAY_BE_NULL;

    const Bounds *bounds = &zone->bytewise;
    int low = bounds->has_low ? compare_prefix(bounds->low, prefix, length) : -1;
    int high = bounds->has_high ? compare_prefix(bounds->high, prefix, length) : 1;

    return (low <= 0 && high >= 0 ? MAY_BE_TRUE : 0) |
           (exact && low == 0 && high == 0 ? 0 : MAY_BE_FALSE) |
           (may_have_nulls(zone) ? MAY_BE_NULL : 0);
}
