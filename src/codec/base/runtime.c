/* The codecs' memory, interrupts and errors inside a server. */
#include "postgres.h"

#include "miscadmin.h"

#include "codec/base/runtime.h"

void (*codec_pause_hook)(void);

MemoryContext codec_current_context(void)
{
    return CurrentMemoryContext;
}

void *codec_alloc_in(MemoryContext context, size_t size)
{
    return MemoryContextAllocHuge(context, size);
}

void codec_free(void *pointer)
{
    pfree(pointer);
}

void codec_check_interrupts(void)
{
    CHECK_FOR_INTERRUPTS();
    if (codec_pause_hook)
        codec_pause_hook();
}

void codec_raise_corrupt(const char *what)
{
    ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED), errmsg("column chunk is corrupt"),
                    errdetail_internal("The chunk has an invalid %s.", what)));
}

void codec_raise_zstd(const char *message)
{
    ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY), errmsg("could not run zstd: %s", message)));
}

void codec_raise_parquet(ParquetFault fault, const char *file, const char *column,
                         const char *cause)
{
    const char *verb = fault == PARQUET_UNWRITABLE ? "write" : "read";

    ereport(ERROR, (errcode(fault == PARQUET_DAMAGED       ? ERRCODE_BAD_COPY_FILE_FORMAT
                            : fault == PARQUET_UNSUPPORTED ? ERRCODE_FEATURE_NOT_SUPPORTED
                                                           : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    column ? errmsg("could not %s column \"%s\" of Parquet file \"%s\": %s", verb,
                                    column, file, cause)
                           : errmsg("could not %s Parquet file \"%s\": %s", verb, file, cause)));
}
