/* Decodes zone maps on demand: see zone_cache.h. */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "query/prune/zone_cache.h"
#include "storage/zonemap/zone_format.h"

StaticAssertDecl(SEGMENT_MAX_VECTORS <= 64, "a set of vectors must fit a word");

ZoneCache *zone_cache_create(Relation rel)
{
    ZoneCache *cache = palloc0(sizeof(ZoneCache));

    cache->rel = rel;
    cache->context = CurrentMemoryContext;
    cache->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta zones", ALLOCSET_DEFAULT_SIZES);
    cache->columns = palloc0(sizeof(ZoneCacheColumn *) * RelationGetNumberOfAttributes(rel));
    return cache;
}

ZoneCacheColumn *zone_cache_column(ZoneCache *cache, AttrNumber attnum)
{
    ZoneCacheColumn **column = &cache->columns[attnum - 1];

    if (*column == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(cache->context);

        *column = palloc0(sizeof(ZoneCacheColumn));
        zone_column_init(&(*column)->column,
                         TupleDescAttr(RelationGetDescr(cache->rel), attnum - 1));
        MemoryContextSwitchTo(previous);
    }
    return *column;
}

void zone_cache_open(ZoneCache *cache, const Entry *entry)
{
    if (cache->entry == entry)
        return;
    zone_cache_close(cache);

    MemoryContext previous = MemoryContextSwitchTo(cache->context);

    cache->segment = segment_open(cache->rel, entry);
    cache->entry = entry;
    cache->serial++;
    MemoryContextSwitchTo(previous);
}

void zone_cache_close(ZoneCache *cache)
{
    if (cache->entry == NULL)
        return;
    segment_close(cache->segment);
    cache->segment = NULL;
    cache->entry = NULL;
    MemoryContextReset(cache->scratch);
}

static bool read_zone(ZoneCache *cache, ZoneCacheColumn *column)
{
    AttrNumber attnum = column->column.attnum;
    bool is_null;

    if (cache->entry->kind != ENTRY_SEGMENT || attnum <= cache->entry->columns)
        return zone_read(cache->segment, &column->column, &column->zone);

    /* A column that was added later holds the default of that time in every row. */
    Datum value = getmissingattr(RelationGetDescr(cache->rel), attnum, &is_null);

    zone_of_value(&column->column, value, is_null, cache->entry->rows, &column->zone);
    return true;
}

static bool read_vectors(ZoneCache *cache, ZoneCacheColumn *column)
{
    if (column->vectors == NULL)
        column->vectors = MemoryContextAlloc(cache->context, sizeof(Zone) * SEGMENT_MAX_VECTORS);

    MemoryContext previous = MemoryContextSwitchTo(cache->scratch);
    bool found =
        zone_read_vectors(cache->segment, &column->column, cache->entry->rows, column->vectors);

    MemoryContextSwitchTo(previous);
    return found;
}

const Zone *zone_cache_zone(ZoneCache *cache, ZoneCacheColumn *column, int vector)
{
    if (cache->group != NULL)
        return zone_of_group(cache->rel, cache->group, &column->column);
    if (vector != WHOLE_SEGMENT) {
        if (column->vectors_serial != cache->serial) {
            column->has_vectors = read_vectors(cache, column);
            column->vectors_serial = cache->serial;
        }
        if (column->has_vectors)
            return &column->vectors[vector];
    }
    if (column->zone_serial != cache->serial) {
        column->has_zone = read_zone(cache, column);
        column->zone_serial = cache->serial;
    }
    return column->has_zone ? &column->zone : NULL;
}
