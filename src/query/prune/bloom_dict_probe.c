/* Looks a criterion's values up in Bloom filters and dictionaries: see absence.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/expr/filter_pushdown.h"
#include "query/prune/bloom_dict_probe.h"
#include "storage/zonemap/bloom.h"
#include "compute/vector/collation.h"
#include "compute/vector/type_stamp.h"

/* With more values than this, false positives leave a Bloom filter nothing to skip. */
#define MOST_BLOOM_PROBES 1024

/* A dictionary is decoded for a test only if that is a small part of the reading at stake. */
#define ROWS_PER_ENTRY_TESTED 4

bool zone_comparison_is_lookup(const ZoneComparison *criterion)
{
    return criterion->sides == SIDE_EQUAL && !criterion->all && criterion->count > 0 &&
           !OidIsValid(criterion->cast.fn_oid);
}

Oid zone_comparison_hash_function(const ZoneComparison *criterion)
{
    const ZoneColumn *column = &criterion->column->column;
    TypeCacheEntry *type = lookup_type_cache(column->info.type, TYPECACHE_HASH_PROC);
    Oid left;
    Oid right;

    if (criterion->collation != column->info.collation &&
        !(collation_is_deterministic(criterion->collation) &&
          collation_is_deterministic(column->info.collation)))
        return InvalidOid;
    if (!OidIsValid(type->hash_proc) || !op_in_opfamily(criterion->op, type->hash_opf) ||
        !get_op_hash_functions(criterion->op, &left, &right) || left != type->hash_proc)
        return InvalidOid;
    return right;
}

static void hash_values(ZoneComparison *criterion, MemoryContext context)
{
    const ZoneColumn *column = &criterion->column->column;
    Oid function = zone_comparison_hash_function(criterion);
    FmgrInfo hash;

    criterion->hashed = true;
    criterion->hashes = NULL;
    if (!OidIsValid(function) || criterion->count > MOST_BLOOM_PROBES)
        return;
    fmgr_info(function, &hash);
    criterion->hash_stamp = type_order_hash_stamp(column->info.type, column->info.collation);
    criterion->hashes = MemoryContextAlloc(context, sizeof(uint32) * criterion->count);
    for (int i = 0; i < criterion->count; i++)
        criterion->hashes[i] =
            DatumGetUInt32(FunctionCall1Coll(&hash, column->info.collation, criterion->values[i]));
}

bool zone_comparison_in_bloom(ZoneComparison *criterion, Segment *segment, MemoryContext context)
{
    const Part *part = segment_find(segment, PART_BLOOM, criterion->column->column.attnum);

    if (part == NULL)
        return true;
    if (!criterion->hashed)
        hash_values(criterion, context);
    return criterion->hashes == NULL || bloom_may_contain(segment, part, criterion->hash_stamp,
                                                          criterion->hashes, criterion->count);
}

static bool find_in_dictionary(const ZoneComparison *criterion, Dictionary *dictionary)
{
    for (int i = 0; i < criterion->count; i++) {
        BytesTest test = {.likeness = BYTES_EQUAL,
                          .bytes = compared_bytes(criterion->equality, criterion->values[i], -1),
                          .padded = criterion->equality == COMPARE_PADDED};

        CHECK_FOR_INTERRUPTS();
        if (!pushdown_find_codes(dictionary, &test) || test.first < test.end)
            return true;
    }
    return false;
}

bool zone_comparison_in_dictionary(ZoneComparison *criterion, Dictionary *dictionary, uint32 rows)
{
    if (criterion->equality != COMPARE_NONE && (uint32)criterion->count <= dictionary->count)
        return find_in_dictionary(criterion, dictionary);
    if (!criterion->sorted || dictionary->count > rows / ROWS_PER_ENTRY_TESTED)
        return true;

    const Datum *entries = dictionary_values(dictionary);

    for (uint32 i = 0; i < dictionary->count; i++) {
        int place = zone_comparison_search(criterion, entries[i]);

        CHECK_FOR_INTERRUPTS();
        if (zone_comparison_compare(criterion, entries[i], criterion->values[place]) == 0)
            return true;
    }
    return false;
}
