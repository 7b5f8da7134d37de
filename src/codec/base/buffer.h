/* Memory that is used again from one vector or chunk to the next. */
#ifndef APPEND_DELTA_BASE_BUFFER_H
#define APPEND_DELTA_BASE_BUFFER_H

#include "codec/base/bytes.h"
#include "codec/base/runtime.h"

/* Kernels read and write whole words, so buffers and arenas have this much to spare at the end. */
#define BUFFER_PADDING 64

typedef struct ByteBuffer {
    MemoryContext context; /* NULL stands for the current one */
    char *data;
    size_t length;
    size_t capacity;
} ByteBuffer;

/* Makes room for that many bytes in all, keeping the first `length`. Returns the data. */
extern void *buffer_reserve(ByteBuffer *buffer, size_t size);

/* Adds that many bytes to the length, and returns the first of them. */
extern void *buffer_extend(ByteBuffer *buffer, size_t size);
extern void buffer_append(ByteBuffer *buffer, const void *bytes, size_t size);
extern void buffer_free(ByteBuffer *buffer);

/* Hands out memory that stays in place until the next reset. */
typedef struct Arena {
    MemoryContext context;
    struct ArenaBlock *used; /* the newest first */
    struct ArenaBlock *spare;
    char *next; /* the caller moves this past what it has filled, keeping it 8-aligned */
    char *end;
} Arena;

/* Makes room for that many bytes at `next`, and returns it. */
extern char *arena_reserve(Arena *arena, size_t size);
extern void arena_reset(Arena *arena);

/* Reserves that many bytes, and moves past them. */
static inline char *arena_take(Arena *arena, size_t size)
{
    char *start = arena->used && MAXALIGN(size) <= (size_t)(arena->end - arena->next)
                      ? arena->next
                      : arena_reserve(arena, size);

    arena->next = start + MAXALIGN(size);
    return start;
}

#endif
