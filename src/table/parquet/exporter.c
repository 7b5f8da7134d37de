/* Names a file's columns, and cuts its rows into row groups: see exporter.h. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "storage/relation/fixed_settings.h"
#include "table/parquet/column_writer.h"
#include "table/parquet/exporter.h"
#include "table/parquet/open_file.h"

/* Readers find a file's statistics trustworthy only if this has the form that they know. */
#define PROGRAM "append_delta version 2.0.0 (build release)"

struct Exporter {
    TupleDesc desc;
    ExportOptions options;
    FileWriter *file;
    ColumnWriter *columns;
    bool prints; /* some column is written through an output function */
    int64 rows;  /* of the row group */
    MemoryContext scratch;
};

static bool is_taken(const ParquetField *fields, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(fields[i].name, name) == 0)
            return true;
    return false;
}

/* A query may give one name to several columns. */
static const char *unique_name(const ParquetField *fields, int count, const char *name)
{
    const char *unique = name = pg_server_to_any(name, (int)strlen(name), PG_UTF8);

    for (int number = 1; is_taken(fields, count, unique); number++) {
        CHECK_FOR_INTERRUPTS();
        unique = psprintf("%s_%d", name, number);
    }
    return unique;
}

Exporter *exporter_create(TupleDesc desc, ParquetSink sink, const ExportOptions *options)
{
    Exporter *exporter = palloc(sizeof(Exporter));
    ParquetField root = {.name = "schema",
                         .kind = FIELD_STRUCT,
                         .child_count = desc->natts,
                         .children = palloc0(desc->natts * sizeof(ParquetField))};

    *exporter = (Exporter){.desc = desc,
                           .options = *options,
                           .columns = palloc(desc->natts * sizeof(ColumnWriter)),
                           .scratch = AllocSetContextCreate(CurrentMemoryContext, "parquet export",
                                                            ALLOCSET_DEFAULT_SIZES)};
    for (int i = 0; i < desc->natts; i++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(desc, i);
        ValueWriter *values = palloc(sizeof(ValueWriter));

        root.children[i].name = unique_name(root.children, i, NameStr(attribute->attname));
        value_writer_init(values, &root.children[i],
                          (SqlType){attribute->atttypid, attribute->atttypmod}, 1);
        exporter->columns[i] =
            (ColumnWriter){.values = values, .codes = {.context = CurrentMemoryContext}};
        exporter->prints |= value_writer_prints(values);
    }
    exporter->file = file_writer_create(root, sink, options->codec, options->level);
    return exporter;
}

/* Text must read back the same under any settings. The query's own expressions keep theirs. */
static int use_portable_text(void)
{
    static const char *const settings[][2] = {
        {"DateStyle", "ISO"}, {"IntervalStyle", "postgres"}, {"extra_float_digits", "3"}};
    int level = NewGUCNestLevel();

    for (size_t i = 0; i < lengthof(settings); i++)
        fixed_settings_add(settings[i][0], settings[i][1]);
    return level;
}

/* A type does not say how many dimensions its arrays have, so the first that has any decides. */
static void learn_dimensions(Exporter *exporter, int column, const Vector *vector, Selection rows)
{
    const FormData_pg_attribute *attribute = TupleDescAttr(exporter->desc, column);
    ColumnWriter *writer = &exporter->columns[column];
    ParquetField *field = writer->values->field;
    int dimensions = 0;

    for (int i = 0; i < rows.count && dimensions == 0; i++) {
        int row = selection_row(&rows, i);

        if (!vector_is_null(vector, row))
            dimensions = ARR_NDIM(DatumGetArrayTypeP(vector_datum(vector, row, NULL)));
    }
    writer->knows_dimensions = dimensions > 0;
    if (dimensions <= 1)
        return;

    MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(exporter));

    *field = (ParquetField){.name = field->name};
    value_writer_init(writer->values, field, (SqlType){attribute->atttypid, attribute->atttypmod},
                      dimensions);
    file_writer_deepen(exporter->file);
    MemoryContextSwitchTo(previous);
}

static void add_column(Exporter *exporter, int column, const Vector *vector, Selection rows)
{
    const ColumnWriter *writer = &exporter->columns[column];

    if (writer->values->form == WRITTEN_LIST && !writer->knows_dimensions &&
        exporter->file->file.group_count == 0)
        learn_dimensions(exporter, column, vector, rows);
    PG_TRY();
    {
        column_writer_add(&exporter->columns[column], exporter->file->buffers, vector, rows);
    }
    PG_CATCH();
    {
        parquet_rethrow(exporter->scratch, "write", exporter->file->sink.name,
                        NameStr(TupleDescAttr(exporter->desc, column)->attname));
    }
    PG_END_TRY();
}

static bool is_full(const Exporter *exporter)
{
    int64 bytes = 0;

    for (int i = 0; i < exporter->file->file.root.leaf_count; i++)
        bytes += (int64)leaf_buffer_bytes(&exporter->file->buffers[i]);
    return exporter->rows == exporter->options.group_rows || bytes >= exporter->options.group_bytes;
}

static void end_group(Exporter *exporter)
{
    file_writer_add_group(exporter->file, exporter->rows);
    exporter->rows = 0;
    for (int i = 0; i < exporter->desc->natts; i++)
        column_writer_restart(&exporter->columns[i]);
}

static Selection slice(Selection rows, int first, int count, uint16 *room)
{
    if (first == 0)
        return (Selection){count, rows.rows};
    for (int i = 0; i < count; i++)
        room[i] = selection_row(&rows, first + i);
    return (Selection){count, room};
}

void exporter_add(Exporter *exporter, const Vector *const *columns, Selection rows)
{
    MemoryContext caller = MemoryContextSwitchTo(exporter->scratch);
    int settings = exporter->prints ? use_portable_text() : 0;
    uint16 room[VECTOR_ROWS];

    for (int done = 0; done < rows.count;) {
        Selection part =
            slice(rows, done,
                  (int)Min(rows.count - done, exporter->options.group_rows - exporter->rows), room);

        for (int i = 0; i < exporter->desc->natts; i++)
            add_column(exporter, i, columns[i], part);
        exporter->rows += part.count;
        done += part.count;
        if (is_full(exporter))
            end_group(exporter);
        MemoryContextReset(exporter->scratch);
    }
    if (exporter->prints)
        AtEOXact_GUC(true, settings);
    MemoryContextSwitchTo(caller);
}

void exporter_finish(Exporter *exporter)
{
    if (exporter->rows > 0)
        end_group(exporter);
    file_writer_finish(exporter->file, PROGRAM);
}
