/* Growing buffers and arenas. */
#include "postgres.h"

#include "codec/base/buffer.h"

#define ARENA_FIRST_BLOCK 1024
#define ARENA_LARGEST_BLOCK ((size_t)1 << 20)

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t size;
    char data[FLEXIBLE_ARRAY_MEMBER];
} ArenaBlock;

void *buffer_reserve(ByteBuffer *buffer, size_t size)
{
    if (buffer->data && size <= buffer->capacity)
        return buffer->data;

    MemoryContext context = buffer->context ? buffer->context : codec_current_context();
    size_t capacity = Max(size, buffer->capacity + buffer->capacity / 2);
    char *data = codec_alloc_in(context, capacity + BUFFER_PADDING);

    if (buffer->data) {
        memcpy(data, buffer->data, buffer->length);
        codec_free(buffer->data);
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data;
}

void *buffer_extend(ByteBuffer *buffer, size_t size)
{
    char *end = (char *)buffer_reserve(buffer, buffer->length + size) + buffer->length;

    buffer->length += size;
    return end;
}

void buffer_append(ByteBuffer *buffer, const void *bytes, size_t size)
{
    memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_free(ByteBuffer *buffer)
{
    if (buffer->data)
        codec_free(buffer->data);
    *buffer = (ByteBuffer){.context = buffer->context};
}

/* Spare blocks that are too small are freed, so that they cannot pile up. */
static ArenaBlock *take_block(Arena *arena, size_t size)
{
    ArenaBlock *block;

    while ((block = arena->spare) != NULL) {
        arena->spare = block->next;
        if (block->size >= size)
            return block;
        codec_free(block);
    }

    size_t usual =
        arena->used ? Min(arena->used->size * 4, ARENA_LARGEST_BLOCK) : ARENA_FIRST_BLOCK;

    size = MAXALIGN(Max(size, usual));
    block = codec_alloc_in(arena->context, sizeof(ArenaBlock) + size + BUFFER_PADDING);
    block->size = size;
    return block;
}

char *arena_reserve(Arena *arena, size_t size)
{
    if (!arena->used || MAXALIGN(size) > (size_t)(arena->end - arena->next)) {
        ArenaBlock *block = take_block(arena, size);

        block->next = arena->used;
        arena->used = block;
        arena->next = block->data;
        arena->end = block->data + block->size;
    }
    return arena->next;
}

/* Blocks are kept, as fresh pages cost more than decoding into them, but not those of one value. */
void arena_reset(Arena *arena)
{
    ArenaBlock *block;

    while ((block = arena->used) != NULL) {
        arena->used = block->next;
        if (block->size > ARENA_LARGEST_BLOCK) {
            codec_free(block);
        } else {
            block->next = arena->spare;
            arena->spare = block;
        }
    }
}
