/* Opens and reads files, through core's virtual descriptors: see open_file.h. */
#include "postgres.h"

#include <fcntl.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "codec/parquet/footer.h"
#include "table/parquet/field_names.h"
#include "table/parquet/open_file.h"

typedef struct OpenFile {
    const ListedFile *listed;
    File handle;
    MemoryContextCallback closer;
} OpenFile;

static void close_file(void *arg)
{
    FileClose(((OpenFile *)arg)->handle);
}

static void report_change(const char *path)
{
    ereport(ERROR,
            (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
             errmsg("could not read Parquet file \"%s\": it changed during the statement", path)));
}

/* Many writers overwrite a file in place, and core may close a descriptor and open it again. */
static void check_version(const OpenFile *file)
{
    struct stat status;

    if (file->listed->spool == 0 && (fstat(FileGetRawDesc(file->handle), &status) != 0 ||
                                     file_version(&status) != file->listed->version))
        report_change(file->listed->path);
}

static void read_file(void *arg, int64 offset, size_t length, char *dest)
{
    const OpenFile *file = arg;

    while (length > 0) {
        int64 done = FileRead(file->handle, dest, (int)length, offset, WAIT_EVENT_COPY_FILE_READ);

        if (done < 0)
            ereport(ERROR, (errcode_for_file_access(),
                            errmsg("could not read Parquet file \"%s\": %m", file->listed->path)));
        if (done == 0)
            report_change(file->listed->path);
        dest += done;
        offset += done;
        length -= done;
        check_version(file);
    }
}

static void open_by_name(OpenFile *file)
{
    file->handle = PathNameOpenFile(file->listed->path, O_RDONLY | PG_BINARY);
    if (file->handle < 0)
        ereport(ERROR, (errcode_for_file_access(),
                        errmsg("could not open file \"%s\" for reading: %m", file->listed->path)));
    file->closer = (MemoryContextCallback){.func = close_file, .arg = file};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &file->closer);
    check_version(file);
}

static const char *name_for_server(const char *name, const char *path)
{
    int length = (int)strlen(name);

    if (!pg_verify_mbstr(PG_UTF8, name, length, true))
        codec_raise_parquet(PARQUET_DAMAGED, path, NULL, "the name of a column is not in UTF-8");
    return pg_any_to_server(name, length, PG_UTF8);
}

static void convert_names(ParquetField *field, const char *path)
{
    for (int i = 0; i < field->child_count; i++) {
        ParquetField *child = &field->children[i];

        child->name = name_for_server(child->name, path);
        child->path = name_for_server(child->path, path);
        convert_names(child, path);
    }
}

static void describe_names(void *path)
{
    errcontext("names of the columns of Parquet file \"%s\"", (const char *)path);
}

const ParquetFile *parquet_open(const ListedFile *listed)
{
    OpenFile *file = palloc(sizeof(OpenFile));

    CHECK_FOR_INTERRUPTS();
    *file = (OpenFile){.listed = listed, .handle = listed->spool};
    if (listed->spool == 0)
        open_by_name(file);

    ParquetFile *footer =
        parquet_footer_read(&(ParquetSource){listed->path, listed->size, read_file, file});
    ErrorContextCallback place = {.previous = error_context_stack,
                                  .callback = describe_names,
                                  .arg = unconstify(char *, listed->path)};

    error_context_stack = &place;
    convert_names(&footer->root, listed->path);
    error_context_stack = place.previous;
    name_columns_uniquely(&footer->root);
    return footer;
}

/* The codec's own errors name their place already. */
static bool is_about_data(int code)
{
    int category = ERRCODE_TO_CATEGORY(code);

    return (category == ERRCODE_DATA_EXCEPTION && code != ERRCODE_BAD_COPY_FILE_FORMAT) ||
           category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
           code == ERRCODE_DATATYPE_MISMATCH || code == ERRCODE_AMBIGUOUS_COLUMN;
}

void parquet_rethrow(MemoryContext memory, const char *verb, const char *file, const char *column)
{
    MemoryContextSwitchTo(memory);
    if (!is_about_data(geterrcode()))
        PG_RE_THROW();

    ErrorData *error = CopyErrorData();

    FlushErrorState();
    error->message = psprintf("could not %s column \"%s\" of Parquet file \"%s\": %s", verb, column,
                              file, error->message);
    ReThrowError(error);
}
