/* columns(): the encodings and sizes of each column, over all segments. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "interface/api/inspect.h"
#include "interface/api/srf_builder.h"
#include "table/read/entry_reader.h"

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

static void total_columns(const InspectedTable *table, void *columns)
{
    TupleDesc desc = RelationGetDescr(table->rel);
    ColumnTotals **totals = palloc0(sizeof(ColumnTotals *) * (desc->natts + 1));
    EntryReader *reader = entry_reader_create(table->rel, GetActiveSnapshot());

    ((Columns *)columns)->hides_values |= !table->shows_values;
    for (int i = 0; i < desc->natts; i++)
        if (!TupleDescAttr(desc, i)->attisdropped)
            totals[i + 1] = totals_of(columns, TupleDescAttr(desc, i));
    for (int i = 0; i < table->visible->count; i++) {
        int count;

        CHECK_FOR_INTERRUPTS();
        if (table->visible->entries[i].kind != ENTRY_SEGMENT)
            continue;
        entry_reader_open(reader, &table->visible->entries[i]);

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

Datum append_delta_columns(PG_FUNCTION_ARGS)
{
    Columns columns = {.memory = CurrentMemoryContext};
    SrfBuilder output;
    ListCell *cell;

    srf_builder_begin(&output, fcinfo);
    inspect_table(PG_GETARG_OID(0), total_columns, &columns);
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
