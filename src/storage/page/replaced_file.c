/* A replaced file may belong to no relation, so it is opened as recovery opens one. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlogutils.h"
#include "storage/smgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/page/replaced_file.h"

typedef struct ReplacedFile {
    Oid relid;
    RelFileLocator locator;
    char persistence;
    int backend;
    bool needs_wal;
    SubTransactionId subxact; /* that replaced it */
} ReplacedFile;

/* In the order of their replacing. */
static List *replaced;

void replaced_file_note(Relation rel)
{
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    ReplacedFile *file = palloc(sizeof(ReplacedFile));

    *file = (ReplacedFile){.relid = RelationGetRelid(rel),
                           .locator = compat_file_locator(rel),
                           .persistence = rel->rd_rel->relpersistence,
                           .backend = rel->rd_backend,
                           .needs_wal = RelationNeedsWAL(rel),
                           .subxact = GetCurrentSubTransactionId()};
    replaced = lappend(replaced, file);
    MemoryContextSwitchTo(caller);
}

static Relation open_file(const ReplacedFile *file)
{
    Relation rel = CreateFakeRelcacheEntry(file->locator);

    rel->rd_smgr = NULL;
    rel->rd_rel->relpersistence = file->persistence;
    rel->rd_backend = file->backend;
    rel->rd_islocaltemp = file->persistence == RELPERSISTENCE_TEMP;
    rel->rd_createSubid = file->needs_wal ? InvalidSubTransactionId : file->subxact;
    return rel;
}

static void close_file(Relation file)
{
    RelationCloseSmgr(file);
    FreeFakeRelcacheEntry(file);
}

static void visit_file(Relation rel, Relation file, void (*visit)(Relation rel, Relation file))
{
    PG_TRY();
    {
        visit(rel, file);
    }
    PG_CATCH();
    {
        close_file(file);
        PG_RE_THROW();
    }
    PG_END_TRY();
    close_file(file);
}

void replaced_file_visit(Relation rel, void (*visit)(Relation rel, Relation file))
{
    ListCell *cell;

    foreach (cell, replaced) {
        const ReplacedFile *file = lfirst(cell);

        if (file->relid == RelationGetRelid(rel))
            visit_file(rel, open_file(file), visit);
    }
}

void replaced_file_before_truncate(Oid relid)
{
    ListCell *cell;

    foreach (cell, replaced) {
        if (((ReplacedFile *)lfirst(cell))->relid != relid)
            continue;

        Relation rel = relation_open(relid, NoLock);

        compat_new_file_subid(rel) = InvalidSubTransactionId;
        relation_close(rel, NoLock);
        return;
    }
}

void replaced_file_at_xact(XactEvent event)
{
    if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
        replaced = NIL;
}

void replaced_file_at_subxact(SubXactEvent event, SubTransactionId subxact)
{
    while (event == SUBXACT_EVENT_ABORT_SUB && replaced != NIL &&
           ((ReplacedFile *)llast(replaced))->subxact >= subxact)
        replaced = list_delete_last(replaced);
}
