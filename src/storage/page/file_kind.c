/* Tells our files from heap's. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/smgr.h"

#include "storage/page/file_kind.h"
#include "storage/page/page.h"

static BlockNumber readable_blocks(Relation rel)
{
    if (RELATION_IS_OTHER_TEMP(rel) || (!RelationIsPermanent(rel) && RecoveryInProgress()) ||
        !smgrexists(RelationGetSmgr(rel), MAIN_FORKNUM))
        return 0;
    return smgrnblocks(RelationGetSmgr(rel), MAIN_FORKNUM);
}

static FileKind kind_of_page(Page page)
{
    if (page_is_heaps(page))
        return FILE_HEAP;
    return page_problem(page) == NULL ? FILE_APPEND_DELTA : FILE_UNKNOWN;
}

FileKind file_kind_read(Relation rel)
{
    BlockNumber blocks = readable_blocks(rel);
    FileKind kind = FILE_UNKNOWN;
    bool written = false;

    for (BlockNumber block = 0; block < blocks && !written; block++) {
        CHECK_FOR_INTERRUPTS();

        Buffer buffer = ReadBuffer(rel, block);

        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        written = !PageIsNew(BufferGetPage(buffer));
        kind = kind_of_page(BufferGetPage(buffer));
        UnlockReleaseBuffer(buffer);
    }
    return kind;
}

FileKind file_kind_peek(Relation rel)
{
    char room[2 * BLCKSZ];
    Page page = room + (BLCKSZ - (uintptr_t)room % BLCKSZ); /* aligned for direct I/O */

    if (readable_blocks(rel) == 0)
        return FILE_UNKNOWN;
    smgrread(RelationGetSmgr(rel), MAIN_FORKNUM, 0, page);
    return kind_of_page(page);
}
