/* Expands each column of a block when it is first asked for. */
#include "postgres.h"

#include "utils/memutils.h"

#include "query/exec/block_stream.h"

typedef struct BlockStream {
    Stream base;
    const RowBlock *block;
    const Vector **vectors; /* NULL where the column has not been expanded */
    BlockVector **rooms;
} BlockStream;

static const Vector *column(Stream *base, int c, const Selection *needed)
{
    BlockStream *stream = (BlockStream *)base;

    if (!stream->rooms[c])
        stream->rooms[c] = MemoryContextAlloc(GetMemoryChunkContext(stream), sizeof(BlockVector));
    if (!stream->vectors[c])
        stream->vectors[c] = row_block_column(stream->block, c, stream->rooms[c]);
    return stream->vectors[c];
}

static const StreamMethods methods = {.column = column};

Stream *block_stream_create(int width)
{
    BlockStream *stream = palloc(sizeof(BlockStream));

    *stream = (BlockStream){.base = {.methods = &methods, .width = width},
                            .vectors = palloc(width * sizeof(Vector *)),
                            .rooms = palloc0(width * sizeof(BlockVector *))};
    return &stream->base;
}

Selection block_stream_show(Stream *base, const RowBlock *block)
{
    BlockStream *stream = (BlockStream *)base;

    stream->block = block;
    memset(stream->vectors, 0, base->width * sizeof(Vector *));
    return (Selection){block->rows, NULL};
}
