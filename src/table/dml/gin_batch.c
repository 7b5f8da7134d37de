/* Groups rows by key in core's accumulator, so that each key's list grows once for many rows. */
#include "postgres.h"

#include "access/gin_private.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/dml/gin_batch.h"

#define KEYS_PER_POLL 32

struct GinBatch {
    GinState gin;
    BuildAccumulator keys;
    MemoryContext key_memory;
    Size most_bytes;
    void (*poll)(void);
};

static void clear_keys(GinBatch *batch)
{
    MemoryContextReset(batch->key_memory);

    MemoryContext caller = MemoryContextSwitchTo(batch->key_memory);

    batch->keys.ginstate = &batch->gin;
    ginInitBA(&batch->keys);
    MemoryContextSwitchTo(caller);
}

GinBatch *gin_batch_begin(Relation index, Size memory, void (*poll)(void))
{
    GinBatch *batch = palloc(sizeof(GinBatch));

    *batch = (GinBatch){.key_memory = AllocSetContextCreate(
                            CurrentMemoryContext, "append_delta GIN keys", ALLOCSET_DEFAULT_SIZES),
                        .most_bytes = memory,
                        .poll = poll};
    initGinState(&batch->gin, index);
    clear_keys(batch);
    return batch;
}

static void write_keys(GinBatch *batch)
{
    MemoryContext scratch =
        AllocSetContextCreate(batch->key_memory, "append_delta GIN key", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    OffsetNumber column;
    Datum key;
    GinNullCategory category;
    ItemPointerData *tids;
    uint32 count;

    ginBeginBAScan(&batch->keys);
    for (uint64 done = 1; (tids = ginGetBAEntry(&batch->keys, &column, &key, &category, &count));
         done++) {
        ginEntryInsert(&batch->gin, column, key, category, tids, count, NULL);
        MemoryContextReset(scratch);
        if (done % KEYS_PER_POLL == 0)
            batch->poll();
    }
    MemoryContextSwitchTo(caller);
}

void gin_batch_add(GinBatch *batch, ItemPointer tid, const Datum *values, const bool *nulls)
{
    for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(batch->gin.index); i++) {
        OffsetNumber column = (OffsetNumber)(i + 1);
        GinNullCategory *categories;
        int32 count;
        Datum *keys =
            ginExtractEntries(&batch->gin, column, values[i], nulls[i], &count, &categories);
        MemoryContext caller = MemoryContextSwitchTo(batch->key_memory);

        ginInsertBAEntries(&batch->keys, tid, column, keys, categories, count);
        MemoryContextSwitchTo(caller);
    }
    if (batch->keys.allocatedMemory >= batch->most_bytes) {
        write_keys(batch);
        clear_keys(batch);
    }
}

void gin_batch_end(GinBatch *batch)
{
    write_keys(batch);
    MemoryContextDelete(batch->key_memory);
    pfree(batch);
}
