/*
 * A hash table of blocks of addresses, since a row's versions follow each other. It lasts to the
 * transaction's end, and starts over when it is full.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/dml/own_deletes.h"

#define MOST_BLOCKS 512

typedef struct BlockKey {
    Oid relid;
    Oid file;
    BlockNumber block;
} BlockKey;

typedef struct OwnDelete {
    TransactionId xid; /* invalid if none is known */
    CommandId cid;
} OwnDelete;

typedef struct DeleteBlock {
    BlockKey key;
    OwnDelete rows[ROWS_PER_BLOCK];
} DeleteBlock;

static HTAB *blocks; /* in TopTransactionContext */
static DeleteBlock *last_found;
static TransactionId top_xid;

static inline BlockKey key_of(Relation rel, RowId id)
{
    return (BlockKey){RelationGetRelid(rel), compat_relation_file(rel),
                      (BlockNumber)(id / ROWS_PER_BLOCK)};
}

static void drop_table(void *arg)
{
    blocks = NULL;
    last_found = NULL;
}

static void create_table(void)
{
    HASHCTL control = {.keysize = sizeof(BlockKey),
                       .entrysize = sizeof(DeleteBlock),
                       .hcxt = TopTransactionContext};
    MemoryContextCallback *at_end =
        MemoryContextAllocZero(TopTransactionContext, sizeof(MemoryContextCallback));

    at_end->func = drop_table;
    MemoryContextRegisterResetCallback(TopTransactionContext, at_end);
    blocks =
        hash_create("append_delta own deletes", 8, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    top_xid = GetTopTransactionIdIfAny();
}

void own_deletes_note(Relation rel, RowId id, const Mark *mark)
{
    BlockKey key = key_of(rel, id);
    bool found;

    if (blocks != NULL && hash_get_num_entries(blocks) >= MOST_BLOCKS)
        own_deletes_forget();
    if (blocks == NULL)
        create_table();

    DeleteBlock *block = hash_search(blocks, &key, HASH_ENTER, &found);

    if (!found)
        memset(block->rows, 0, sizeof(block->rows));
    block->rows[id % ROWS_PER_BLOCK] = (OwnDelete){mark->xid, mark->cid};
}

bool own_deletes_hide(Relation rel, RowId id, Snapshot snapshot)
{
    if (blocks == NULL)
        return false;

    BlockKey key = key_of(rel, id);

    if (last_found == NULL || last_found->key.block != key.block ||
        last_found->key.relid != key.relid || last_found->key.file != key.file)
        last_found = hash_search(blocks, &key, HASH_FIND, NULL);
    if (last_found == NULL)
        return false;

    OwnDelete known = last_found->rows[id % ROWS_PER_BLOCK];

    /* The delete's subtransaction may have rolled back. */
    if (!TransactionIdIsValid(known.xid) ||
        (known.xid != top_xid && !TransactionIdIsCurrentTransactionId(known.xid)))
        return false;
    if (snapshot->snapshot_type == SNAPSHOT_MVCC)
        return known.cid < snapshot->curcid;
    return snapshot->snapshot_type == SNAPSHOT_DIRTY || snapshot->snapshot_type == SNAPSHOT_SELF;
}

void own_deletes_forget(void)
{
    hash_destroy(blocks);
    drop_table(NULL);
}
