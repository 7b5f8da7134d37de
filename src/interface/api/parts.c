/* A table part by part: buckets(), segments() and columns(). */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "interface/api/srf_builder.h"
#include "interface/api/privileges.h"
#include "table/read/entry_reader.h"

PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_buckets);
PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_segments);
PGDLLEXPORT PG_FUNCTION_INFO_V1(append_delta_columns);

/* A column, over all partitions. */
typedef struct ColumnTotals {
    NameData name;
    Oid type;
    List *encodings; /* of String */
    int64 raw_bytes;
    int64 stored_bytes;
    int64 zone_bytes;
    int64 bloom_bytes;
} ColumnTotals;

typedef struct Columns {
    MemoryContext memory;
    List *totals;
    bool hides_values; /* which encodings and sizes depend on */
} Columns;

static void add_bucket_identity(SrfBuilder *output, const Bucket *bucket)
{
    srf_builder_add_number(output, bucket->id);
    srf_builder_add_text(output, bucket->run != 0 ? "clustered" : "incremental");
    srf_builder_add(output, Int64GetDatum(bucket->run), bucket->run == 0);
}

static void add_bounds(SrfBuilder *output, const Subject *subject, const KeyRange *range)
{
    const KeyOrder *order = &subject->map->order;
    bool shown = subject->show_keys && order->count > 0;

    srf_builder_add_text(output, shown ? cluster_key_format(order, &range->low) : NULL);
    srf_builder_add_text(output, shown ? cluster_key_format(order, &range->high) : NULL);
}

static void list_buckets(const Subject *subject, void *output)
{
    for (int i = 0; i < subject->map->count; i++) {
        const Bucket *bucket = &subject->map->buckets[i];

        add_bucket_identity(output, bucket);
        srf_builder_add_number(output, bucket->count);
        srf_builder_add_number(output, (int64)bucket->rows);
        srf_builder_add_number(output, (int64)bucket->bytes);
        add_bounds(output, subject, &bucket->keys);
        srf_builder_add_number(output, RelationGetRelid(subject->rel));
    }
}

static void list_segment(SrfBuilder *output, const Subject *subject, const Bucket *bucket,
                         const Entry *entry, EntryReader *reader)
{
    KeyRange range;
    uint32 live;
    uint32 deleted;

    entry_reader_open(reader, entry);
    entry_reader_count(reader, &live, &deleted);
    if (subject->map->order.count > 0)
        cluster_key_range_read(&subject->map->order, entry_reader_segment(reader), entry, &range);
    srf_builder_add_number(output, (int64)entry->generation);
    add_bucket_identity(output, bucket);
    srf_builder_add_number(output, entry->rows);
    srf_builder_add_number(output, deleted);
    srf_builder_add_number(output, (int64)entry->bytes);
    add_bounds(output, subject, &range);
    srf_builder_add_number(output, cluster_key_entry_is_sorted(&subject->map->order, entry));
    srf_builder_add_number(output, OidIsValid(entry->base));
    srf_builder_add_number(output, RelationGetRelid(subject->rel));
}

static void list_segments(const Subject *subject, void *output)
{
    EntryReader *reader = entry_reader_create(subject->rel, GetActiveSnapshot());

    for (int i = 0; i < subject->map->count; i++) {
        const Bucket *bucket = &subject->map->buckets[i];

        for (int j = 0; j < bucket->count; j++)
            list_segment(output, subject, bucket, bucket->segments[j], reader);
    }
    entry_reader_destroy(reader);
}

/* Partitions may number their columns differently, so they are matched by name. */
static ColumnTotals *totals_of(Columns *columns, const FormData_pg_attribute *attribute)
{
    ListCell *cell;

    foreach (cell, columns->totals)
        if (namestrcmp(&((ColumnTotals *)lfirst(cell))->name, NameStr(attribute->attname)) == 0)
            return lfirst(cell);

    MemoryContext caller = MemoryContextSwitchTo(columns->memory);
    ColumnTotals *totals = palloc(sizeof(ColumnTotals));

    *totals = (ColumnTotals){.name = attribute->attname, .type = attribute->atttypid};
    columns->totals = lappend(columns->totals, totals);
    MemoryContextSwitchTo(caller);
    return totals;
}

static void note_encoding(const Columns *columns, ColumnTotals *totals, const char *encoding)
{
    if (list_member(totals->encodings, makeString(unconstify(char *, encoding))))
        return;

    MemoryContext caller = MemoryContextSwitchTo(columns->memory);

    totals->encodings = lappend(totals->encodings, makeString(pstrdup(encoding)));
    MemoryContextSwitchTo(caller);
}

static void add_part(const Columns *columns, ColumnTotals *totals, EntryReader *reader,
                     const Part *part)
{
    if (part->kind == PART_CHUNK) {
        totals->raw_bytes += (int64)part->raw_length;
        totals->stored_bytes += (int64)part->length;
        note_encoding(columns, totals, chunk_describe(entry_reader_chunk(reader, part->column)));
    } else if (part->kind == PART_BLOOM) {
        totals->bloom_bytes += (int64)part->length;
    } else {
        totals->zone_bytes += (int64)part->length;
    }
}

static void total_columns(const Subject *subject, void *columns)
{
    TupleDesc desc = RelationGetDescr(subject->rel);
    ColumnTotals **totals = palloc0(sizeof(ColumnTotals *) * (desc->natts + 1));
    EntryReader *reader = entry_reader_create(subject->rel, GetActiveSnapshot());

    ((Columns *)columns)->hides_values |= !subject->show_keys;
    for (int i = 0; i < desc->natts; i++)
        if (!TupleDescAttr(desc, i)->attisdropped)
            totals[i + 1] = totals_of(columns, TupleDescAttr(desc, i));
    for (int i = 0; i < subject->layout->count; i++) {
        int count;

        CHECK_FOR_INTERRUPTS();
        if (subject->layout->entries[i].kind != ENTRY_SEGMENT)
            continue;
        entry_reader_open(reader, &subject->layout->entries[i]);

        const Part *parts = segment_parts(entry_reader_segment(reader), &count);

        for (const Part *part = parts; part < parts + count; part++)
            if (part->column > 0 && part->column <= desc->natts && totals[part->column] != NULL)
                add_part(columns, totals[part->column], reader, part);
    }
    entry_reader_destroy(reader);
}

static int compare_strings(const ListCell *a, const ListCell *b)
{
    return strcmp(strVal(lfirst(a)), strVal(lfirst(b)));
}

/* NULL for none. */
static char *join_encodings(List *encodings)
{
    char *joined = NULL;
    ListCell *cell;

    list_sort(encodings, compare_strings);
    foreach (cell, encodings)
        joined = joined != NULL ? psprintf("%s, %s", joined, strVal(lfirst(cell)))
                                : strVal(lfirst(cell));
    return joined;
}

Datum append_delta_buckets(PG_FUNCTION_ARGS)
{
    return subject_list_rows(fcinfo, list_buckets);
}

Datum append_delta_segments(PG_FUNCTION_ARGS)
{
    return subject_list_rows(fcinfo, list_segments);
}

Datum append_delta_columns(PG_FUNCTION_ARGS)
{
    Columns columns = {.memory = CurrentMemoryContext};
    SrfBuilder output;
    ListCell *cell;

    srf_builder_begin(&output, fcinfo);
    subject_visit(PG_GETARG_OID(0), total_columns, &columns);
    foreach (cell, columns.totals) {
        const ColumnTotals *totals = lfirst(cell);

        srf_builder_add_text(&output, NameStr(totals->name));
        srf_builder_add_number(&output, totals->type);
        srf_builder_add_text(&output,
                             columns.hides_values ? NULL : join_encodings(totals->encodings));
        srf_builder_add(&output, Int64GetDatum(totals->raw_bytes), columns.hides_values);
        srf_builder_add(&output, Int64GetDatum(totals->stored_bytes), columns.hides_values);
        srf_builder_add(&output, Int64GetDatum(totals->zone_bytes), columns.hides_values);
        srf_builder_add(&output, Int64GetDatum(totals->bloom_bytes), columns.hides_values);
    }
    return (Datum)0;
}
