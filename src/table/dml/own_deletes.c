/* A hash table that lasts to the transaction's end, and starts over when it is full. */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/dml/own_deletes.h"

#define MOST_ROWS 65536

typedef struct DeletedRow {
    RowId id;
    Oid relid;
    Oid file;
} DeletedRow;

typedef struct OwnDelete {
    DeletedRow row;
    TransactionId xid;
    CommandId cid;
    bool is_top_level;
    char status;
} OwnDelete;

/* The versions of a row follow each other, and so do their places in the table. */
static inline uint32 hash_row(DeletedRow row)
{
    return murmurhash32((uint32)(row.id / 4) ^ row.file << 20) * 4 + row.id % 4;
}

#define SH_PREFIX deletes
#define SH_ELEMENT_TYPE OwnDelete
#define SH_KEY_TYPE DeletedRow
#define SH_KEY row
#define SH_HASH_KEY(table, key) hash_row(key)
#define SH_EQUAL(table, a, b) ((a).id == (b).id && (a).relid == (b).relid && (a).file == (b).file)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static deletes_hash *deletes; /* in TopTransactionContext */

static inline DeletedRow deleted_row(Relation rel, RowId id)
{
    return (DeletedRow){id, RelationGetRelid(rel), compat_relation_file(rel)};
}

static void drop_table(void *arg)
{
    deletes = NULL;
}

void own_deletes_note(Relation rel, RowId id, const Mark *mark)
{
    static MemoryContextCallback at_end = {.func = drop_table};
    bool found;

    if (deletes == NULL) {
        deletes = deletes_create(TopTransactionContext, 16, NULL);
        MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
    }
    if (deletes->members >= MOST_ROWS)
        deletes_reset(deletes);

    OwnDelete *known = deletes_insert(deletes, deleted_row(rel, id), &found);

    known->xid = mark->xid;
    known->cid = mark->cid;
    known->is_top_level = mark->xid == GetTopTransactionIdIfAny();
}

bool own_deletes_hide(Relation rel, RowId id, Snapshot snapshot)
{
    const OwnDelete *known = deletes != NULL ? deletes_lookup(deletes, deleted_row(rel, id)) : NULL;

    /* The delete's subtransaction may have rolled back. */
    if (known == NULL || !(known->is_top_level || TransactionIdIsCurrentTransactionId(known->xid)))
        return false;
    if (snapshot->snapshot_type == SNAPSHOT_MVCC)
        return known->cid < snapshot->curcid;
    return snapshot->snapshot_type == SNAPSHOT_DIRTY || snapshot->snapshot_type == SNAPSHOT_SELF;
}

void own_deletes_forget(void)
{
    if (deletes != NULL)
        deletes_reset(deletes);
}
