/*
 * The rows are looked for where they were inserted. A swap that has moved or folded them is as
 * unseen as they are, and so their first place is kept for as long as the snapshot is.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "storage/segment/tail.h"
#include "table/read/segment_reader.h"
#include "table/dml/key_lock.h"
#include "table/mergemode/key_lookup.h"
#include "table/write/row_seqno.h"
#include "table/mergemode/concurrent_inserts.h"
#include "table/read/visibility.h"

/* Sorting a batch costs about as much as passing over it this many times. */
#define SEARCHES_BEFORE_SORTING 16

typedef struct UnseenRow {
    uint64 hash; /* of its key */
    TransactionId xid;
    uint32 position;
} UnseenRow;

/* The unseen rows of one entry, read when a key first falls into its range. */
typedef struct VectorToSlot {
    Entry entry;
    KeyRange range;
    bool is_read;
    UnseenRow *rows;
    int count;
    uint64 searches;
} VectorToSlot;

struct Unseen {
    MergeRule *rule;
    Snapshot snapshot;
    uint64 below;
    Size memory_left;
    MemoryContext context;
    List *batches;
};

static bool is_unseen(const Unseen *unseen, TransactionId xid, CommandId cid)
{
    return !insert_is_visible(NULL, unseen->snapshot, xid, cid) && xid_state(xid) != XID_ABORTED;
}

static bool may_hold_unseen(const Unseen *unseen, const Entry *entry)
{
    if (!entry_holds_rows(entry) || entry->state == ENTRY_BUILDING || entry->state >= ENTRY_DOOMED)
        return false;
    if (entry->kind == ENTRY_TAIL)
        return xid_state(entry->xmax) != XID_COMMITTED ||
               XidInMVCCSnapshot(entry->xmax, unseen->snapshot);
    return !(entry->flags & (ENTRY_REWRITTEN | ENTRY_COPIED)) && entry->sequence < unseen->below &&
           is_unseen(unseen, entry->xmin, entry->cmin);
}

Unseen *concurrent_inserts_create(Relation rel, MergeRule *rule, Snapshot snapshot, uint64 below,
                                  Size memory)
{
    Unseen *unseen = palloc(sizeof(Unseen));
    int count;

    *unseen = (Unseen){rule, snapshot, below, memory, CurrentMemoryContext, NIL};

    /* An xid keeps the pages of a segment whose inserter rolls back. */
    (void)GetCurrentTransactionId();
    sequence_await_writes(rel);

    Entry *entries = directory_list(rel, &count);

    for (const Entry *entry = entries; entry < entries + count; entry++) {
        CHECK_FOR_INTERRUPTS();
        if (!may_hold_unseen(unseen, entry))
            continue;

        VectorToSlot *batch = palloc(sizeof(VectorToSlot));

        *batch = (VectorToSlot){.entry = *entry, .range = cluster_key_range_unbounded};
        if (entry->kind == ENTRY_SEGMENT) {
            Segment *segment = segment_open(rel, entry);

            cluster_key_range_read(&rule->order, segment, entry, &batch->range);
            segment_close(segment);
        }
        unseen->batches = lappend(unseen->batches, batch);
    }
    pfree(entries);
    return unseen;
}

static bool read_key(Unseen *unseen, Relation rel, const VectorToSlot *batch, uint32 position,
                     KeyBound *key)
{
    RowPlace place = {.entry = batch->entry, .position = position};
    uint64 sequence;

    return key_lookup_read_row(rel, unseen->rule, &place, key, &sequence);
}

static void read_tail(Unseen *unseen, Relation rel, VectorToSlot *batch)
{
    PGAlignedBlock copy;
    int room = 0;
    KeyBound key;

    for (int page = 0; page < batch->entry.tail_pages; page++) {
        int rows = tail_copy_page(rel, &batch->entry, page, copy.data);

        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < rows; i++) {
            const TailRow *row = tail_page_row(copy.data, i);
            uint32 position = page * ROWS_PER_BLOCK + i;

            if (!tail_row_exists(row) || row->sequence >= unseen->below ||
                !is_unseen(unseen, row->xmin, row->cmin) ||
                !read_key(unseen, rel, batch, position, &key))
                continue;
            if (batch->count == room) {
                room = Max(2 * room, 16);
                batch->rows = batch->rows != NULL
                                  ? repalloc(batch->rows, room * sizeof(UnseenRow))
                                  : MemoryContextAlloc(unseen->context, room * sizeof(UnseenRow));
            }
            batch->rows[batch->count++] =
                (UnseenRow){key_lock_hash(&unseen->rule->order, &key), row->xmin, position};
        }
    }
}

static void read_segment(Unseen *unseen, Relation rel, VectorToSlot *batch)
{
    const MergeRule *rule = unseen->rule;
    SegmentReader *decoder = segment_reader_create(RelationGetDescr(rel));
    KeyBound key = {.count = (uint8)rule->order.count};
    const Vector *columns[MAX_KEY_COLUMNS];
    DecimalBuffer decimals[MAX_KEY_COLUMNS];

    batch->rows = MemoryContextAlloc(unseen->context, batch->entry.rows * sizeof(UnseenRow));
    segment_reader_open(decoder, rel, &batch->entry);
    for (uint32 position = 0; position < batch->entry.rows; position++) {
        int row = (int)(position % VECTOR_ROWS);

        CHECK_FOR_INTERRUPTS();
        for (int k = 0; k < key.count; k++) {
            if (row == 0)
                columns[k] = segment_reader_vector(decoder, rule->key[k],
                                                   (int)(position / VECTOR_ROWS), NULL);
            key.nulls[k] = vector_is_null(columns[k], row);
            key.values[k] = key.nulls[k] ? 0 : vector_datum(columns[k], row, &decimals[k]);
        }
        batch->rows[batch->count++] =
            (UnseenRow){key_lock_hash(&rule->order, &key), batch->entry.xmin, position};
    }
    segment_reader_close(decoder);
}

/* False if there is no memory for it, and its one inserter can be waited for instead. */
static bool read_batch(Unseen *unseen, Relation rel, VectorToSlot *batch)
{
    if (batch->is_read)
        return true;
    if (batch->entry.kind == ENTRY_SEGMENT && unseen->memory_left == 0 &&
        xid_state(batch->entry.xmin) != XID_OWN)
        return false;

    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta keys", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    (batch->entry.kind == ENTRY_TAIL ? read_tail : read_segment)(unseen, rel, batch);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    unseen->memory_left -= Min(unseen->memory_left, batch->count * sizeof(UnseenRow));
    batch->is_read = true;
    return true;
}

static int compare_hashes(const void *left, const void *right)
{
    uint64 a = ((const UnseenRow *)left)->hash;
    uint64 b = ((const UnseenRow *)right)->hash;

    return (a > b) - (a < b);
}

static int first_with_hash(const VectorToSlot *batch, uint64 hash)
{
    int low = 0;
    int high = batch->count;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (batch->rows[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void search_batch(Unseen *unseen, Relation rel, VectorToSlot *batch, const KeyBound *key,
                         MarkList *list)
{
    uint64 hash = key_lock_hash(&unseen->rule->order, key);
    KeyBound stored;

    if (++batch->searches == SEARCHES_BEFORE_SORTING)
        qsort(batch->rows, batch->count, sizeof(UnseenRow), compare_hashes);

    bool sorted = batch->searches >= SEARCHES_BEFORE_SORTING;

    for (int i = sorted ? first_with_hash(batch, hash) : 0; i < batch->count; i++) {
        const UnseenRow *row = &batch->rows[i];

        if (sorted && row->hash != hash)
            break;
        if (row->hash != hash || (list->count > 0 && list->marks[list->count - 1].xid == row->xid))
            continue;
        CHECK_FOR_INTERRUPTS();
        if (read_key(unseen, rel, batch, row->position, &stored) &&
            cluster_key_compare(&unseen->rule->order, &stored, key) == 0)
            mark_list_add(list, &(Mark){.xid = row->xid});
    }
}

void concurrent_inserts_inserters(Unseen *unseen, Relation rel, const KeyBound *key, MarkList *list)
{
    KeyOrder *order = &unseen->rule->order;
    ListCell *cell;

    foreach (cell, unseen->batches) {
        VectorToSlot *batch = lfirst(cell);

        if (cluster_key_compare(order, key, &batch->range.low) < 0 ||
            cluster_key_compare(order, key, &batch->range.high) > 0)
            continue;
        if (!read_batch(unseen, rel, batch))
            mark_list_add(list, &(Mark){.xid = batch->entry.xmin});
        else if (batch->count > 0)
            search_batch(unseen, rel, batch, key, list);
    }
}
