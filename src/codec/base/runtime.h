/* All that the codecs ask of the server. Programs that run without one supply their own. */
#ifndef APPEND_DELTA_BASE_RUNTIME_H
#define APPEND_DELTA_BASE_RUNTIME_H

extern MemoryContext codec_current_context(void);

/* Any size is allowed, and the result is 8-aligned. */
extern void *codec_alloc_in(MemoryContext context, size_t size);
extern void codec_free(void *pointer);

/* If set, each check for interrupts calls it. It may sleep, but not raise an error. */
extern void (*codec_pause_hook)(void);

extern void codec_check_interrupts(void);
extern void codec_raise_corrupt(const char *what) __attribute__((noreturn, cold));
extern void codec_raise_zstd(const char *message) __attribute__((noreturn, cold));

typedef enum ParquetFault {
    PARQUET_DAMAGED,
    PARQUET_UNSUPPORTED,
    PARQUET_TOO_LARGE,
    PARQUET_UNWRITABLE
} ParquetFault;

/* The column may be NULL. */
extern void codec_raise_parquet(ParquetFault fault, const char *file, const char *column,
                                const char *cause) __attribute__((noreturn, cold));

static inline void *codec_alloc(size_t size)
{
    return codec_alloc_in(codec_current_context(), size);
}

static inline void *codec_alloc_zero(size_t size)
{
    return memset(codec_alloc(size), 0, size);
}

/* Raises data_corrupted, naming what was wrong, unless the condition holds. */
static inline void codec_require(bool condition, const char *what)
{
    if (unlikely(!condition))
        codec_raise_corrupt(what);
}

#endif
