/* Row addresses, and their form as TIDs. */
#ifndef APPEND_DELTA_PAGE_ROW_ID_H
#define APPEND_DELTA_PAGE_ROW_ID_H

#include "storage/block.h"
#include "storage/itemptr.h"

#include "codec/base/vector.h"

/* A row's address: its slot, and its position there. A TID is the same number, cut in two. */
typedef uint64 RowId;

#define ROWS_PER_BLOCK 256
#define BLOCKS_PER_SLOT (SEGMENT_MAX_ROWS / ROWS_PER_BLOCK)
#define MAX_SLOTS ((uint32)(MaxBlockNumber / BLOCKS_PER_SLOT))
#define NO_SLOT PG_UINT32_MAX
#define NO_ROW ((UINT64CONST(1) << 40) - 1)

static inline RowId row_id(uint32 slot, uint32 position)
{
    return (RowId)slot << SEGMENT_ROW_BITS | position;
}

static inline uint32 row_slot(RowId row)
{
    return (uint32)(row >> SEGMENT_ROW_BITS);
}

static inline uint32 row_position(RowId row)
{
    return (uint32)row & (SEGMENT_MAX_ROWS - 1);
}

static inline void row_to_tid(RowId row, ItemPointer tid)
{
    ItemPointerSet(tid, (BlockNumber)(row / ROWS_PER_BLOCK), row % ROWS_PER_BLOCK + 1);
}

/* NO_ROW for a TID that no row can have. */
static inline RowId row_from_tid(const ItemPointerData *tid)
{
    RowId block = (RowId)tid->ip_blkid.bi_hi << 16 | tid->ip_blkid.bi_lo;

    if (tid->ip_posid < 1 || tid->ip_posid > ROWS_PER_BLOCK)
        return NO_ROW;
    return block * ROWS_PER_BLOCK + tid->ip_posid - 1;
}

/* The number of addresses before a TID, or up to and including it. It need not be one of ours. */
static inline RowId rows_up_to_tid(const ItemPointerData *tid, bool inclusive)
{
    int offset = ItemPointerGetOffsetNumberNoCheck(tid) - (inclusive ? 0 : 1);

    return (RowId)ItemPointerGetBlockNumberNoCheck(tid) * ROWS_PER_BLOCK +
           Min(Max(offset, 0), ROWS_PER_BLOCK);
}

#endif
