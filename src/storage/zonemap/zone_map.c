/* How a column's values are ordered in zone maps, and how zones fold into wider ones. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/vector/type_stamp.h"
#include "storage/zonemap/zone_format.h"

/* Whether a type's ordering rests on fields or collations that its stamp does not cover. */
static bool has_hidden_ordering(Oid type)
{
    type = getBaseType(type);
    if (OidIsValid(get_element_type(type)))
        return has_hidden_ordering(get_element_type(type));
    if (type_is_multirange(type))
        return has_hidden_ordering(get_multirange_range(type));
    if (type_is_range(type))
        return OidIsValid(get_range_collation(type)) ||
               has_hidden_ordering(get_range_subtype(type));
    return type == JSONBOID || type_is_rowtype(type);
}

static bool has_lasting_order(const TypeInfo *info)
{
    if (info->order != COMPARE_FUNCTION)
        return info->order != COMPARE_NONE;
    return info->length != -2 && !has_hidden_ordering(info->type);
}

void zone_column_init(ZoneColumn *column, const FormData_pg_attribute *attribute)
{
    TypeInfo *info = &column->info;

    type_info_init(info, attribute->atttypid, attribute->attcollation);
    column->attnum = attribute->attnum;
    column->is_string = info->type == TEXTOID || info->type == VARCHAROID || info->type == BYTEAOID;
    column->is_ordered = has_lasting_order(info);
    column->stamp = type_order_stamp(info->type, info->collation);
}

void zone_of_value(const ZoneColumn *column, Datum value, bool is_null, uint64 rows, Zone *zone)
{
    Bounds bounds = {true, true, value, value};

    *zone = (Zone){.rows = rows, .nulls = is_null ? rows : 0};
    if (!is_null && column->is_ordered)
        zone->ordered = bounds;
    if (!is_null && column->is_string)
        zone->bytewise = bounds;
}

/* Compares by bytes when there is no column. */
static void merge_bounds(ZoneColumn *column, Bounds *into, const Bounds *other)
{
    into->has_low &= other->has_low;
    into->has_high &= other->has_high;
    if (into->has_low && (column ? type_info_compare(&column->info, other->low, into->low)
                                 : varlena_compare(other->low, into->low)) < 0)
        into->low = other->low;
    if (into->has_high && (column ? type_info_compare(&column->info, other->high, into->high)
                                  : varlena_compare(other->high, into->high)) > 0)
        into->high = other->high;
}

void zone_merge(ZoneColumn *column, Zone *into, const Zone *other)
{
    uint64 rows = into->rows + other->rows;
    uint64 nulls = into->nulls + other->nulls;

    if (into->nulls == into->rows) {
        *into = *other;
    } else if (other->nulls < other->rows) {
        merge_bounds(column, &into->ordered, &other->ordered);
        merge_bounds(NULL, &into->bytewise, &other->bytewise);
        into->has_sum &= other->has_sum && other->sum_scale == into->sum_scale;
        into->sum += other->sum;
    }
    into->rows = rows;
    into->nulls = nulls;
}

/* Copies the bounds that came from `origin`, so that they outlast its segment. */
static void keep_bounds(const ZoneColumn *column, Bounds *bounds, const Bounds *origin)
{
    if (bounds->has_low && bounds->low == origin->low)
        bounds->low = datumCopy(bounds->low, column->info.by_value, column->info.length);
    if (bounds->has_high && bounds->high == origin->high)
        bounds->high = datumCopy(bounds->high, column->info.by_value, column->info.length);
}

typedef struct ColumnSummary {
    ZoneColumn column;
    Zone zone;
    bool complete; /* every segment so far had a zone */
} ColumnSummary;

static void summarize_segment(ColumnSummary *summary, const Segment *segment)
{
    Zone zone;

    summary->complete = summary->complete && zone_read(segment, &summary->column, &zone);
    if (!summary->complete)
        return;
    zone_merge(&summary->column, &summary->zone, &zone);
    keep_bounds(&summary->column, &summary->zone.ordered, &zone.ordered);
    keep_bounds(&summary->column, &summary->zone.bytewise, &zone.bytewise);
}

NewPart *zone_summarize(Relation rel, const Entry *segments, int count, int *part_count)
{
    TupleDesc descriptor = RelationGetDescr(rel);
    int columns = descriptor->natts;
    NewPart *parts = palloc(sizeof(NewPart) * columns);
    ColumnSummary *summaries = palloc0(sizeof(ColumnSummary) * columns);

    for (int c = 0; c < columns; c++) {
        summaries[c].complete = count > 0 && !TupleDescAttr(descriptor, c)->attisdropped;
        if (summaries[c].complete)
            zone_column_init(&summaries[c].column, TupleDescAttr(descriptor, c));
    }
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();

        Segment *segment = segment_open(rel, &segments[i]);

        for (int c = 0; c < columns; c++)
            summarize_segment(&summaries[c], segment);
        segment_close(segment);
    }
    *part_count = 0;
    for (int c = 0; c < columns; c++)
        if (summaries[c].complete)
            parts[(*part_count)++] = zone_encode(&summaries[c].column, &summaries[c].zone);
    pfree(summaries);
    return parts;
}
