/*
 * Appends to the tail and reads it.
 *
 * At most one page of a table is open. An inserter goes straight to the page that it used last,
 * and needs only that page's lock. Finding, adding and closing pages and slots takes the
 * directory's heavyweight lock. A page is opened only once its entry lists it, and is closed
 * before its slot is sealed; so any open page is the right one, however it was found.
 */
#include "postgres.h"

#include <zstd.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/smgr.h"
#include "utils/memutils.h"

#include "storage/blob.h"
#include "storage/meta.h"
#include "storage/page.h"
#include "storage/tail.h"

/* Extents double: 1, 1, 2, 4 ... pages. */
#define MAX_TAIL_PAGES (1 << (TAIL_EXTENTS - 1))

/* Overflow tuples count in a slot's `credit` as their raw size, which a reader must hold. */
#define MAX_OVERFLOW_BYTES ((uint64)8 * 1024 * 1024)

typedef struct TailPage {
    uint32 slot;
    uint32 rows_before; /* on the slot's earlier pages */
    uint16 number;
    uint16 open;
    uint16 offsets[FLEXIBLE_ARRAY_MEMBER]; /* of the rows, which fill the page from its end */
} TailPage;

#define OFFSETS_START ((int)(PAGE_BODY_START + offsetof(TailPage, offsets)))
#define MAX_INLINE_TUPLE                                                                           \
    (MAXALIGN_DOWN(PAGE_BODY_END - OFFSETS_START - sizeof(uint16)) - sizeof(TailRow))

static int page_rows(Page page)
{
    return (((PageHeader)page)->pd_lower - OFFSETS_START) / (int)sizeof(uint16);
}

TailRow *tail_page_row(Page page, int row)
{
    return (TailRow *)(page + ((TailPage *)page_body(page))->offsets[row]);
}

static int extent_of(int page)
{
    return page == 0 ? 0 : pg_leftmost_one_pos32(page) + 1;
}

static int first_page_of(int extent)
{
    return (1 << extent) >> 1;
}

BlockNumber tail_block(const Entry *entry, int page)
{
    int extent = extent_of(page);

    return entry->tail_extents[extent] + page - first_page_of(extent);
}

static Buffer read_page(Relation rel, const Entry *entry, int page, int lock)
{
    return page_read(rel, tail_block(entry, page), PAGE_TAIL, entry->generation, lock);
}

static bool is_external(const TailInsert *row)
{
    return row->tuple->t_len > MAX_INLINE_TUPLE;
}

static int stored_size(const TailInsert *row)
{
    return (int)(sizeof(TailRow) +
                 MAXALIGN(is_external(row) ? sizeof(TailOverflow) : row->tuple->t_len));
}

/* Adds what fits to a locked page, if it is open. An external row goes alone. */
static int fill_page(Relation rel, Buffer buffer, TailInsert *rows, int count)
{
    Page page = BufferGetPage(buffer);
    const TailPage *tail = page_body(page);

    if (page_trailer(page)->kind != PAGE_TAIL || !tail->open)
        return 0;

    PGAlignedBlock staged;
    uint16 offsets[ROWS_PER_BLOCK];
    int lower = ((PageHeader)page)->pd_lower;
    int old_upper = ((PageHeader)page)->pd_upper;
    int upper = old_upper;
    int first = page_rows(page);
    int added = 0;

    while (added < count && first + added < ROWS_PER_BLOCK) {
        TailInsert *row = &rows[added];
        int size = stored_size(row);

        if (lower + (int)sizeof(uint16) > upper - size || (added > 0 && is_external(row)))
            break;
        lower += sizeof(uint16);
        upper -= size;

        TailRow *header = memset(staged.data + upper, 0, size);

        *header = row->header;
        row->id = row_id(tail->slot, tail->number * ROWS_PER_BLOCK + first + added);
        offsets[added++] = upper;
        if (is_external(row)) {
            header->flags |= TAIL_ROW_EXTERNAL | TAIL_ROW_INCOMPLETE;
            break;
        }
        memcpy(header + 1, row->tuple, row->tuple->t_len);
    }
    if (added > 0) {
        PageEdit edit;

        page_edit_begin(&edit, rel, buffer);
        page_edit_bounds(&edit, lower, upper);
        page_edit_put(&edit, &tail->offsets[first], offsets, added * sizeof(uint16));
        page_edit_put(&edit, page + upper, staged.data + upper, old_upper - upper);
        page_edit_apply(&edit);
    }
    return added;
}

static int fill_block(Relation rel, BlockNumber block, TailInsert *rows, int count)
{
    Buffer buffer = page_read_any(rel, block, BUFFER_LOCK_EXCLUSIVE);
    int added = fill_page(rel, buffer, rows, count);

    UnlockReleaseBuffer(buffer);
    return added;
}

/* Opens or closes a slot's last page, and returns the slot's rows. */
static uint32 set_last_page_open(Relation rel, const Entry *entry, uint16 open)
{
    if (entry->tail_pages == 0)
        return 0;

    Buffer buffer = read_page(rel, entry, entry->tail_pages - 1, BUFFER_LOCK_EXCLUSIVE);
    const TailPage *tail = buffer_body(buffer);
    uint32 rows = tail->rows_before + page_rows(BufferGetPage(buffer));

    if (tail->open != open)
        page_put(rel, buffer, &tail->open, &open, sizeof(open));
    UnlockReleaseBuffer(buffer);
    return rows;
}

static bool find_open_slot(Relation rel, Entry *entry)
{
    Meta meta;

    return meta_read(rel, &meta) && meta.tail_slot != NO_SLOT &&
           directory_get(rel, meta.tail_slot, entry) && entry->kind == ENTRY_TAIL &&
           entry->state == ENTRY_OPEN;
}

static void seal_slot(Relation rel, const Entry *entry)
{
    uint32 slot = entry->slot;
    uint32 rows = set_last_page_open(rel, entry, false);
    EntryEdit edit;
    Entry *stored = directory_edit(rel, slot, &edit);

    stored->rows = rows;
    stored->state = ENTRY_SEALED;
    stored->credit = 0;
    directory_save(&edit);
}

/* Until the metapage names it, the slot is this transaction's, and is reclaimed if that fails. */
static void start_slot(Relation rel, TransactionId xid, Entry *entry)
{
    MetaEdit meta;
    EntryEdit edit;

    memset(entry, 0, sizeof(Entry));
    entry->kind = ENTRY_TAIL;
    entry->state = ENTRY_BUILDING;
    entry->xmin = xid;
    directory_add(rel, entry);
    meta_edit(rel, &meta)->tail_slot = entry->slot;
    meta_save(&meta);

    entry->state = ENTRY_OPEN;
    entry->xmin = FrozenTransactionId;
    *directory_edit(rel, entry->slot, &edit) = *entry;
    directory_save(&edit);
}

static Extent allocate_extent(Relation rel, const Entry *entry, int extent)
{
    uint32 pages = Max(first_page_of(extent), 1);

    return space_allocate(rel, OWNER_OF_SLOT(entry->slot), pages, pages);
}

static void add_page(Relation rel, Entry *entry)
{
    int number = entry->tail_pages;
    int extent = extent_of(number);
    uint32 rows = set_last_page_open(rel, entry, false);
    uint32 allocated = 0;
    PGAlignedBlock image;
    TailPage *tail = page_body(image.data);
    EntryEdit edit;

    if (entry->tail_extents[extent] == 0) {
        Extent pages = allocate_extent(rel, entry, extent);

        allocated = pages.pages;
        entry->tail_extents[extent] = pages.start;
    }
    page_format(image.data, PAGE_TAIL, entry->generation, offsetof(TailPage, offsets));
    tail->slot = entry->slot;
    tail->rows_before = rows;
    tail->number = number;
    page_write(rel, tail_block(entry, number), image.data);

    Entry *stored = directory_edit(rel, entry->slot, &edit);

    stored->tail_extents[extent] = entry->tail_extents[extent];
    stored->tail_pages++;
    stored->rows = rows;
    stored->bytes += (uint64)allocated * BLCKSZ;
    directory_save(&edit);
    *entry = edit.entry;
    set_last_page_open(rel, entry, true);
}

static int append_slowly(Relation rel, TailInsert *rows, int count)
{
    TransactionId xid = GetCurrentTransactionId();
    Entry entry;
    int added = 0;

    directory_lock(rel);
    if (!find_open_slot(rel, &entry))
        start_slot(rel, xid, &entry);
    else if (entry.tail_pages > 0)
        added = fill_block(rel, tail_block(&entry, entry.tail_pages - 1), rows, count);
    while (added == 0) {
        if (entry.tail_pages == MAX_TAIL_PAGES) {
            seal_slot(rel, &entry);
            start_slot(rel, xid, &entry);
        }
        add_page(rel, &entry);
        added = fill_block(rel, tail_block(&entry, entry.tail_pages - 1), rows, count);
    }
    directory_unlock(rel);
    RelationSetTargetBlock(rel, tail_block(&entry, entry.tail_pages - 1));
    return added;
}

void tail_seal(Relation rel)
{
    Entry entry;

    if (!find_open_slot(rel, &entry))
        return;
    directory_lock(rel);
    if (find_open_slot(rel, &entry))
        seal_slot(rel, &entry);
    directory_unlock(rel);
}

/* Locks the page of a row that this transaction has inserted. */
static TailRow *lock_own_row(Relation rel, RowId id, Buffer *buffer)
{
    uint32 position = row_position(id);
    Entry entry;

    if (!directory_get(rel, row_slot(id), &entry) || entry.kind != ENTRY_TAIL)
        elog(ERROR, "slot %u is not in the tail", row_slot(id));
    *buffer = read_page(rel, &entry, (int)(position / ROWS_PER_BLOCK), BUFFER_LOCK_EXCLUSIVE);
    return tail_page_row(BufferGetPage(*buffer), (int)(position % ROWS_PER_BLOCK));
}

/* The row's header is stored first: its running inserter keeps the slot that owns the blob. */
static void write_overflow(Relation rel, const TailInsert *row)
{
    size_t room = ZSTD_compressBound(row->tuple->t_len);
    char *frame = palloc_extended(room, MCXT_ALLOC_HUGE);
    BlobPiece piece = {frame, ZSTD_compress(frame, room, row->tuple, row->tuple->t_len, 1)};
    EntryEdit edit;
    uint64 bytes;
    Buffer buffer;

    if (ZSTD_isError(piece.length))
        ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY),
                        errmsg("could not compress a row: %s", ZSTD_getErrorName(piece.length))));
    directory_get(rel, row_slot(row->id), &edit.entry);

    struct {
        TailRow header;
        TailOverflow overflow;
    } complete = {row->header,
                  {blob_write(rel, &edit.entry, &piece, 1, &bytes), row->tuple->t_len}};

    pfree(frame);

    Entry *entry = directory_edit(rel, row_slot(row->id), &edit);

    entry->bytes += bytes;
    if (entry->state == ENTRY_OPEN)
        entry->credit += row->tuple->t_len;
    directory_save(&edit);
    if (entry->credit > MAX_OVERFLOW_BYTES)
        tail_seal(rel);

    TailRow *stored = lock_own_row(rel, row->id, &buffer);

    complete.header.flags |= TAIL_ROW_EXTERNAL;
    page_put(rel, buffer, stored, &complete, sizeof(complete));
    UnlockReleaseBuffer(buffer);
}

int tail_append(Relation rel, TailInsert *rows, int count)
{
    BlockNumber last = RelationGetTargetBlock(rel);
    int added = last == InvalidBlockNumber ? 0 : fill_block(rel, last, rows, count);

    if (added == 0)
        added = append_slowly(rel, rows, count);
    if (is_external(rows))
        write_overflow(rel, rows);
    return added;
}

void tail_resolve(Relation rel, RowId id, bool keep)
{
    Buffer buffer;
    TailRow *stored = lock_own_row(rel, id, &buffer);
    TailRow header = *stored;

    header.token = 0;
    if (!keep)
        header.xmin = InvalidTransactionId;
    page_put(rel, buffer, stored, &header, sizeof(header));
    UnlockReleaseBuffer(buffer);
}

uint32 tail_rows(Relation rel, const Entry *entry)
{
    if (entry->state != ENTRY_OPEN || entry->tail_pages == 0)
        return entry->rows;

    Buffer buffer = read_page(rel, entry, entry->tail_pages - 1, BUFFER_LOCK_SHARE);
    uint32 rows = ((TailPage *)buffer_body(buffer))->rows_before + page_rows(BufferGetPage(buffer));

    UnlockReleaseBuffer(buffer);
    return rows;
}

int tail_copy_page(Relation rel, const Entry *entry, int page, Page copy)
{
    Buffer buffer = read_page(rel, entry, page, BUFFER_LOCK_SHARE);

    memcpy(copy, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    return page_rows(copy);
}

static MinimalTuple read_overflow(Relation rel, const Entry *entry, TailOverflow overflow)
{
    Blob blob = blob_open(rel, overflow.blob, entry->generation);
    size_t length = blob.header->length;
    char *frame = palloc_extended(length, MCXT_ALLOC_HUGE);
    MinimalTuple tuple = palloc(overflow.length);

    blob_read(rel, &blob, 0, length, frame);
    if (ZSTD_decompress(tuple, overflow.length, frame, length) != overflow.length ||
        tuple->t_len != overflow.length)
        page_corrupted(rel, overflow.blob, "a large row does not decompress");
    pfree(frame);
    blob_close(&blob);
    return tuple;
}

MinimalTuple tail_row_tuple(Relation rel, const Entry *entry, TailRow *row)
{
    if (row->flags & TAIL_ROW_EXTERNAL)
        return read_overflow(rel, entry, *(TailOverflow *)(row + 1));
    return (MinimalTuple)(row + 1);
}

bool tail_fetch(Relation rel, const Entry *entry, uint32 position, TailRow *header,
                MinimalTuple *tuple)
{
    int index = (int)(position % ROWS_PER_BLOCK);
    TailOverflow overflow = {0, 0};

    if (position >= entry_positions(entry))
        return false;

    Buffer buffer = read_page(rel, entry, (int)(position / ROWS_PER_BLOCK), BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    TailRow *row = index < page_rows(page) ? tail_page_row(page, index) : NULL;
    bool exists = row != NULL && tail_row_exists(row);

    if (exists)
        *header = *row;
    if (exists && tuple) {
        MinimalTuple stored = (MinimalTuple)(row + 1);

        if (row->flags & TAIL_ROW_EXTERNAL)
            overflow = *(TailOverflow *)(row + 1);
        else
            *tuple = memcpy(palloc(stored->t_len), stored, stored->t_len);
    }
    UnlockReleaseBuffer(buffer);
    if (overflow.blob != 0)
        *tuple = read_overflow(rel, entry, overflow);
    return exists;
}

void tail_rewrite_xmins(Relation rel, const Entry *entry, int page,
                        TransactionId (*rewrite)(TransactionId xmin, void *arg), void *arg)
{
    Buffer buffer = read_page(rel, entry, page, BUFFER_LOCK_EXCLUSIVE);
    int rows = page_rows(BufferGetPage(buffer));
    PageEdit edit;

    page_edit_begin(&edit, rel, buffer);
    for (int i = 0; i < rows; i++) {
        const TailRow *row = tail_page_row(BufferGetPage(buffer), i);
        TransactionId xmin = rewrite(row->xmin, arg);

        if (xmin != row->xmin)
            page_edit_put(&edit, &row->xmin, &xmin, sizeof(xmin));
    }
    if (edit.length > 0)
        page_edit_apply(&edit);
    UnlockReleaseBuffer(buffer);
}

void tail_relocate(Relation from, Relation to, Entry *entry)
{
    Entry old = *entry;
    PGAlignedBlock image;

    for (int extent = 0; extent < TAIL_EXTENTS && old.tail_extents[extent] != 0; extent++)
        entry->tail_extents[extent] = allocate_extent(to, entry, extent).start;
    for (int page = 0; page < old.tail_pages; page++) {
        int rows = tail_copy_page(from, &old, page, image.data);

        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < rows; i++) {
            TailRow *row = tail_page_row(image.data, i);
            TailOverflow *overflow = (TailOverflow *)(row + 1);

            if (tail_row_exists(row) && (row->flags & TAIL_ROW_EXTERNAL))
                overflow->blob = blob_copy(from, to, entry, overflow->blob);
        }
        page_write(to, tail_block(entry, page), image.data);
    }
}
