/*
 * Adds and prunes marks. Neighbouring blocks of positions share a page, which is split when it
 * fills; a single block's page grows a chain instead.
 *
 * Changes that touch several pages add before they remove, so that a crash or a standby's reader
 * between two WAL records finds a mark twice rather than never.
 */
#include "postgres.h"

#include "codec/base/bitmap.h"
#include "storage/segment/row_marks_page.h"
#include "storage/segment/row_marks.h"

/* The blocks of positions that share a page: from `low` up to, not including, `high`. */
typedef struct BlockRange {
    uint32 low;
    uint32 high;
} BlockRange;

static void move_to_bitmap(MarkStore *store, const Mark *marks, int count)
{
    uint64 bitmap[BITMAP_WORDS(SEGMENT_MAX_ROWS)] = {0};

    for (int i = 0; i < count; i++)
        bitmap_set(bitmap, marks[i].position);
    marks_add_to_bitmap(store, bitmap, SEGMENT_MAX_ROWS);
}

static BlockRange range_of(const MarkStore *store, uint32 position)
{
    const BlockNumber *pages = mark_page_root(store)->pages;
    uint32 block = position / ROWS_PER_BLOCK;
    BlockRange range = {block, block + 1};

    while (range.low > 0 && pages[range.low - 1] == pages[block])
        range.low--;
    while (range.high < BLOCKS_PER_SLOT && pages[range.high] == pages[block])
        range.high++;
    return range;
}

static bool in_range(const Mark *mark, BlockRange range)
{
    uint32 block = mark->position / ROWS_PER_BLOCK;

    return block >= range.low && block < range.high;
}

/* A page's content, in private memory. */
typedef struct MarkCopy {
    BlockNumber block;
    BlockNumber next;
    int count;
    Mark marks[MARKS_PER_PAGE];
} MarkCopy;

static void copy_page(const MarkStore *store, BlockNumber block, MarkCopy *copy)
{
    Buffer buffer = mark_page_read(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
    const MarkPage *page = buffer_body(buffer);

    copy->block = block;
    copy->next = page->next;
    copy->count = mark_page_count(buffer);
    memcpy(copy->marks, page->marks, copy->count * sizeof(Mark));
    UnlockReleaseBuffer(buffer);
}

/* An image of the copy, with only the marks in the range. */
static void format_marks(const MarkStore *store, Page image, const MarkCopy *copy, BlockRange range)
{
    MarkPage *page = page_body(image);
    int count = 0;

    page_format(image, PAGE_MARKS, store->generation, offsetof(MarkPage, marks));
    page->next = copy->next;
    for (int i = 0; i < copy->count; i++) {
        if (in_range(&copy->marks[i], range)) {
            page->marks[count++] = copy->marks[i];
            page->limit = Max(page->limit, (uint32)copy->marks[i].position + 1);
        }
    }
    ((PageHeader)image)->pd_lower += count * sizeof(Mark);
}

static void store_copy(const MarkStore *store, const MarkCopy *copy, BlockRange range)
{
    PGAlignedBlock image;

    format_marks(store, image.data, copy, range);
    page_write(store->rel, copy->block, image.data);
}

/* Gives the range a new page, with the copy's marks that lie in it. */
static void add_page(MarkStore *store, const MarkCopy *copy, BlockRange range)
{
    BlockNumber pointers[BLOCKS_PER_SLOT];
    PGAlignedBlock image;

    format_marks(store, image.data, copy, range);

    BlockNumber block = mark_page_write_new(store->rel, store->slot, image.data);

    for (uint32 i = range.low; i < range.high; i++)
        pointers[i] = block;
    page_put(store->rel, store->root, &mark_page_root(store)->pages[range.low],
             &pointers[range.low], (range.high - range.low) * sizeof(BlockNumber));
}

/* Prunes a chain of pages, and returns the room on the emptiest. */
static int prune_chain(MarkStore *store, BlockRange range, MarkPruner pruner, void *arg)
{
    MarkCopy copy = {.next = mark_page_root(store)->pages[range.low]};
    Mark deletes[MARKS_PER_PAGE];
    int room = 0;

    while (copy.next != 0) {
        int kept = 0;
        int delete_count = 0;

        copy_page(store, copy.next, &copy);
        for (int i = 0; i < copy.count; i++) {
            const Mark *mark = &copy.marks[i];
            MarkAction action = in_range(mark, range) ? pruner(mark, arg) : MARK_DROP;

            if (action == MARK_KEEP)
                copy.marks[kept++] = *mark;
            else if (action == MARK_TO_BITMAP)
                deletes[delete_count++] = *mark;
        }
        if (delete_count > 0)
            move_to_bitmap(store, deletes, delete_count);
        if (kept < copy.count) {
            copy.count = kept;
            store_copy(store, &copy, range);
        }
        room = Max(room, MARKS_PER_PAGE - kept);
    }
    return room;
}

uint32 marks_prune(MarkStore *store, uint32 position, MarkPruner pruner, void *arg)
{
    BlockRange range = range_of(store, position);

    prune_chain(store, range, pruner, arg);
    return range.high * ROWS_PER_BLOCK;
}

/* Where to cut a range of several blocks: at the new mark if it is last, else at the median. */
static uint32 choose_cut(const MarkCopy *copy, BlockRange range, uint32 position)
{
    uint32 counts[BLOCKS_PER_SLOT] = {0};
    uint32 cut = range.low;
    bool last = true;

    for (int i = 0; i < copy->count; i++) {
        counts[copy->marks[i].position / ROWS_PER_BLOCK]++;
        last = last && copy->marks[i].position < position;
    }
    if (last)
        cut = position / ROWS_PER_BLOCK;
    else
        for (uint32 below = counts[cut]; below < (uint32)copy->count / 2; below += counts[cut])
            cut++;
    return Max(cut, range.low + 1);
}

static void make_room(MarkStore *store, uint32 position, MarkPruner pruner)
{
    BlockRange range = range_of(store, position);
    BlockNumber head = mark_page_root(store)->pages[range.low];
    MarkCopy copy;

    /* Settling for less room would prune the same page again and again. */
    if (head != 0 && prune_chain(store, range, pruner, store->rel) >= MARKS_PER_PAGE / 8)
        return;
    if (head == 0 || range.high - range.low == 1) {
        copy.next = head;
        copy.count = 0;
        add_page(store, &copy, range);
        return;
    }
    copy_page(store, head, &copy);

    uint32 cut = choose_cut(&copy, range, position);

    add_page(store, &copy, (BlockRange){cut, range.high});
    store_copy(store, &copy, (BlockRange){range.low, cut});
}

/* Adds the first few marks, which lie in one block of positions, and returns how many. */
static int try_to_add(MarkStore *store, const Mark *marks, int wanted)
{
    BlockNumber block = mark_page_root(store)->pages[marks->position / ROWS_PER_BLOCK];
    int added = 0;

    while (block != 0 && added == 0) {
        Buffer buffer = mark_page_read(store, block, PAGE_MARKS, BUFFER_LOCK_EXCLUSIVE);
        const MarkPage *page = buffer_body(buffer);
        int count = mark_page_count(buffer);

        added = Min(wanted, MARKS_PER_PAGE - count);
        if (added > 0) {
            uint32 limit = (uint32)marks[added - 1].position + 1;
            PageEdit edit;

            page_edit_begin(&edit, store->rel, buffer);
            page_edit_bounds(&edit, MARKS_START + (count + added) * (int)sizeof(Mark),
                             PAGE_BODY_END);
            page_edit_put(&edit, &page->marks[count], marks, added * sizeof(Mark));
            if (limit > page->limit)
                page_edit_put(&edit, &page->limit, &limit, sizeof(limit));
            page_edit_apply(&edit);
        }
        block = page->next;
        UnlockReleaseBuffer(buffer);
    }
    return added;
}

void marks_add(MarkStore *store, const Mark *mark, MarkPruner pruner)
{
    marks_add_many(store, mark, 1, pruner);
}

void marks_add_many(MarkStore *store, const Mark *marks, int count, MarkPruner pruner)
{
    for (int done = 0, end = 0; done < count;) {
        while (end < count &&
               marks[end].position / ROWS_PER_BLOCK == marks[done].position / ROWS_PER_BLOCK)
            end++;

        int added = try_to_add(store, marks + done, end - done);

        if (added == 0)
            make_room(store, marks[done].position, pruner);
        done += added;
    }
}

static bool repoint_in_root(MarkStore *store, BlockNumber from, BlockNumber to)
{
    const BlockNumber *stored = (const BlockNumber *)mark_page_root(store);
    BlockNumber pointers[sizeof(MarkRoot) / sizeof(BlockNumber)];

    for (size_t i = 0; i < lengthof(pointers); i++)
        pointers[i] = stored[i] == from ? to : stored[i];
    if (memcmp(pointers, stored, sizeof(pointers)) == 0)
        return false;
    page_put(store->rel, store->root, stored, pointers, sizeof(pointers));
    return true;
}

static bool repoint_in_chain(MarkStore *store, BlockNumber block, BlockNumber from, BlockNumber to)
{
    while (block != 0 && block != from) {
        Buffer buffer = mark_page_read(store, block, PAGE_MARKS, BUFFER_LOCK_EXCLUSIVE);
        const MarkPage *page = buffer_body(buffer);

        block = page->next;
        if (block == from)
            page_put(store->rel, buffer, &page->next, &to, sizeof(to));
        UnlockReleaseBuffer(buffer);
    }
    return block == from;
}

bool marks_repoint(Relation rel, const Entry *entry, BlockNumber from, BlockNumber to)
{
    Entry locked = *entry;
    MarkStore store;
    EntryEdit edit;

    if (entry->marks == 0)
        return false;
    if (entry->marks == from) {
        directory_edit(rel, entry->slot, &edit)->marks = to;
        directory_save(&edit);
        return true;
    }
    marks_lock(rel, &locked, &store);

    bool found = repoint_in_root(&store, from, to);

    for (uint32 block = 0; !found && block < BLOCKS_PER_SLOT;
         block = range_of(&store, block * ROWS_PER_BLOCK).high)
        found = repoint_in_chain(&store, mark_page_root(&store)->pages[block], from, to);
    marks_unlock(&store);
    return found;
}
