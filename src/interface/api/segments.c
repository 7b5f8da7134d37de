/* buckets() and segments(): the parts of a table, with their sizes and key ranges. */
#include "postgres.h"

#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "interface/api/inspect.h"
#include "interface/api/srf_builder.h"
#include "table/read/entry_reader.h"

PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_buckets);
PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_segments);

static void add_bucket_identity(SrfBuilder *output, const Bucket *bucket)
{
    srf_builder_add_number(output, bucket->id);
    srf_builder_add_text(output, bucket->run != 0 ? "clustered" : "incremental");
    srf_builder_add(output, Int64GetDatum(bucket->run), bucket->run == 0);
}

static void add_bounds(SrfBuilder *output, const InspectedTable *table, const KeyRange *range)
{
    const KeyOrder *order = &table->map->order;
    bool shown = table->shows_values && order->count > 0;

    srf_builder_add_text(output, shown ? cluster_key_format(order, &range->low) : NULL);
    srf_builder_add_text(output, shown ? cluster_key_format(order, &range->high) : NULL);
}

static void list_buckets(const InspectedTable *table, void *output)
{
    for (int i = 0; i < table->map->count; i++) {
        const Bucket *bucket = &table->map->buckets[i];

        add_bucket_identity(output, bucket);
        srf_builder_add_number(output, bucket->count);
        srf_builder_add_number(output, (int64)bucket->rows);
        srf_builder_add_number(output, (int64)bucket->bytes);
        add_bounds(output, table, &bucket->keys);
        srf_builder_add_number(output, RelationGetRelid(table->rel));
    }
}

static void list_segment(SrfBuilder *output, const InspectedTable *table, const Bucket *bucket,
                         const Entry *entry, EntryReader *reader)
{
    KeyRange range;
    uint32 live;
    uint32 deleted;

    entry_reader_open(reader, entry);
    entry_reader_count(reader, &live, &deleted);
    if (table->map->order.count > 0)
        cluster_key_range_read(&table->map->order, entry_reader_segment(reader), entry, &range);
    srf_builder_add_number(output, (int64)entry->generation);
    add_bucket_identity(output, bucket);
    srf_builder_add_number(output, entry->rows);
    srf_builder_add_number(output, deleted);
    srf_builder_add_number(output, (int64)entry->bytes);
    add_bounds(output, table, &range);
    srf_builder_add_number(output, cluster_key_entry_is_sorted(&table->map->order, entry));
    srf_builder_add_number(output, OidIsValid(entry->base));
    srf_builder_add_number(output, RelationGetRelid(table->rel));
}

static void list_segments(const InspectedTable *table, void *output)
{
    EntryReader *reader = entry_reader_create(table->rel, GetActiveSnapshot());

    for (int i = 0; i < table->map->count; i++) {
        const Bucket *bucket = &table->map->buckets[i];

        for (int j = 0; j < bucket->count; j++)
            list_segment(output, table, bucket, bucket->segments[j], reader);
    }
    entry_reader_destroy(reader);
}

Datum append_delta_buckets(PG_FUNCTION_ARGS)
{
    return inspect_table_into_rows(fcinfo, list_buckets);
}

Datum append_delta_segments(PG_FUNCTION_ARGS)
{
    return inspect_table_into_rows(fcinfo, list_segments);
}
