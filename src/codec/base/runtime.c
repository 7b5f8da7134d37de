/* The codecs' memory, interrupts and errors inside a server. */
#include "postgres.h"

#include "miscadmin.h"

#include "codec/base/runtime.h"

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
