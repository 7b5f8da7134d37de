/* Decodes zone maps on demand: see zoneview.h. */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "query/prune/zone_cache.h"
#include "storage/zonemap/zone_format.h"

StaticAssertDecl(SEGMENT_MAX_VECTORS <= 64, "a set of vectors must fit a word");

ZoneCache *zone_cache_create(Relation rel)
{
    ZoneCache *view = palloc0(sizeof(ZoneCache));

    view->rel = rel;
    view->context = CurrentMemoryContext;
    view->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta zones", ALLOCSET_DEFAULT_SIZES);
    view->columns = palloc0(sizeof(ZoneCacheColumn *) * RelationGetNumberOfAttributes(rel));
    return view;
}

ZoneCacheColumn *zone_cache_column(ZoneCache *view, AttrNumber attnum)
{
    ZoneCacheColumn **column = &view->columns[attnum - 1];

    if (*column == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(view->context);

        *column = palloc0(sizeof(ZoneCacheColumn));
        zone_column_init(&(*column)->column,
                         TupleDescAttr(RelationGetDescr(view->rel), attnum - 1));
        MemoryContextSwitchTo(previous);
    }
    return *column;
}

void zone_cache_open(ZoneCache *view, const Entry *entry)
{
    if (view->entry == entry)
        return;
    zone_cache_close(view);

    MemoryContext previous = MemoryContextSwitchTo(view->context);

    view->segment = segment_open(view->rel, entry);
    view->entry = entry;
    view->serial++;
    MemoryContextSwitchTo(previous);
}

void zone_cache_close(ZoneCache *view)
{
    if (view->entry == NULL)
        return;
    segment_close(view->segment);
    view->segment = NULL;
    view->entry = NULL;
    MemoryContextReset(view->scratch);
}

static bool read_zone(ZoneCache *view, ZoneCacheColumn *column)
{
    AttrNumber attnum = column->column.attnum;
    bool is_null;

    if (view->entry->kind != ENTRY_SEGMENT || attnum <= view->entry->columns)
        return zone_read(view->segment, &column->column, &column->zone);

    /* A column that was added later holds the default of that time in every row. */
    Datum value = getmissingattr(RelationGetDescr(view->rel), attnum, &is_null);

    zone_of_value(&column->column, value, is_null, view->entry->rows, &column->zone);
    return true;
}

static bool read_vectors(ZoneCache *view, ZoneCacheColumn *column)
{
    if (column->vectors == NULL)
        column->vectors = MemoryContextAlloc(view->context, sizeof(Zone) * SEGMENT_MAX_VECTORS);

    MemoryContext previous = MemoryContextSwitchTo(view->scratch);
    bool found =
        zone_read_vectors(view->segment, &column->column, view->entry->rows, column->vectors);

    MemoryContextSwitchTo(previous);
    return found;
}

const Zone *zone_cache_zone(ZoneCache *view, ZoneCacheColumn *column, int vector)
{
    if (vector != WHOLE_SEGMENT) {
        if (column->vectors_serial != view->serial) {
            column->has_vectors = read_vectors(view, column);
            column->vectors_serial = view->serial;
        }
        if (column->has_vectors)
            return &column->vectors[vector];
    }
    if (column->zone_serial != view->serial) {
        column->has_zone = read_zone(view, column);
        column->zone_serial = view->serial;
    }
    return column->has_zone ? &column->zone : NULL;
}
