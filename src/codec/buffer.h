/* Memory that is used again from one vector or chunk to the next. */
#ifndef APPEND_DELTA_CODEC_BUFFER_H
#define APPEND_DELTA_CODEC_BUFFER_H

#include "codec/runtime.h"

/* Kernels read and write whole words, so buffers and arenas have this much to spare at the end. */
#define BUFFER_PADDING 64

typedef struct Buffer {
    MemoryContext context; /* NULL stands for the current one */
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

/* Makes room for that many bytes in all, keeping the first `length`. Returns the data. */
extern void *buffer_reserve(Buffer *buffer, size_t size);

/* Adds that many bytes to the length, and returns the first of them. */
extern void *buffer_extend(Buffer *buffer, size_t size);
extern void buffer_append(Buffer *buffer, const void *bytes, size_t size);
extern void buffer_free(Buffer *buffer);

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

static inline uint64 load_word(const void *bytes)
{
    uint64 word;

    memcpy(&word, bytes, sizeof(word));
    return word;
}

static inline void store_word(void *bytes, uint64 word)
{
    memcpy(bytes, &word, sizeof(word));
}

/* The first 0 to 7 bytes as a little-endian number, read without touching any other. */
static inline uint64 load_short(const char *bytes, uint32 length)
{
    const uint8 *from = (const uint8 *)bytes;
    uint32 head;
    uint32 tail;

    if (length == 0)
        return 0;
    if (length < 4)
        return from[0] | from[length / 2] << (length / 2 * 8) |
               from[length - 1] << ((length - 1) * 8);
    memcpy(&head, from, sizeof(head));
    memcpy(&tail, from + length - 4, sizeof(tail));
    return head | (uint64)tail << ((length - 4) * 8);
}

#endif
