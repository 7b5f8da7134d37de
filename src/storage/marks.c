/*
 * Stores marks. Neighbouring blocks of positions share a page, which is split when it fills; a
 * single block's page grows a chain instead.
 *
 * Changes that touch several pages add before they remove, so that a crash or a standby's reader
 * between two WAL records finds a mark twice rather than never.
 */
#include "postgres.h"

#include "nodes/lockoptions.h"

#include "storage/marks.h"
#include "storage/page.h"
#include "storage/space.h"

#define BITMAP_PAGE_ROWS 32768
#define BITMAP_PAGE_WORDS (BITMAP_PAGE_ROWS / 64)

typedef struct MarkRoot {
    BlockNumber pages[BLOCKS_PER_SLOT];
    BlockNumber bitmaps[SEGMENT_MAX_ROWS / BITMAP_PAGE_ROWS];
} MarkRoot;

typedef struct MarkPage {
    BlockNumber next;
    uint32 limit; /* above every position here: a sweep in row order need not search */
    Mark marks[FLEXIBLE_ARRAY_MEMBER];
} MarkPage;

#define MARKS_START ((int)(PAGE_BODY_START + offsetof(MarkPage, marks)))
#define MARKS_PER_PAGE ((PAGE_BODY_END - MARKS_START) / (int)sizeof(Mark))

StaticAssertDecl(sizeof(Mark) == 16, "marks are part of the stored format");

/* The blocks of positions that share a page: from `low` up to, not including, `high`. */
typedef struct BlockRange {
    uint32 low;
    uint32 high;
} BlockRange;

void mark_list_init(MarkList *list)
{
    list->count = 0;
    list->capacity = lengthof(list->first);
    list->marks = list->first;
}

void mark_list_free(MarkList *list)
{
    if (list->marks != list->first)
        pfree(list->marks);
    mark_list_init(list);
}

void mark_list_add(MarkList *list, const Mark *mark)
{
    if (list->count == list->capacity) {
        Mark *larger = palloc_extended((Size)list->capacity * 4 * sizeof(Mark), MCXT_ALLOC_HUGE);

        memcpy(larger, list->marks, list->count * sizeof(Mark));
        if (list->marks != list->first)
            pfree(list->marks);
        list->marks = larger;
        list->capacity *= 4;
    }
    list->marks[list->count++] = *mark;
}

static MarkRoot *root_of(const MarkStore *store)
{
    return buffer_body(store->root);
}

static Buffer read_page(const MarkStore *store, BlockNumber block, PageKind kind, int lock)
{
    return page_read(store->rel, block, kind, store->generation, lock);
}

static int mark_count(Buffer buffer)
{
    return (((PageHeader)BufferGetPage(buffer))->pd_lower - MARKS_START) / (int)sizeof(Mark);
}

static BlockNumber write_new_page(Relation rel, uint32 slot, Page image)
{
    BlockNumber block = space_allocate(rel, OWNER_OF_SLOT(slot), 1, 1).start;

    page_write(rel, block, image);
    return block;
}

static void create_root(Relation rel, Entry *entry)
{
    PGAlignedBlock image;
    EntryEdit edit;

    page_format(image.data, PAGE_MARK_ROOT, entry->generation, sizeof(MarkRoot));

    BlockNumber block = write_new_page(rel, entry->slot, image.data);
    Entry *stored = directory_edit(rel, entry->slot, &edit);

    if (stored->marks == 0) {
        stored->marks = block;
        directory_save(&edit);
    } else {
        directory_cancel(&edit);
        space_free(rel, (Extent){block, 1});
    }
    entry->marks = stored->marks;
}

static void lock_root(Relation rel, const Entry *entry, MarkStore *store, int lock)
{
    *store = (MarkStore){rel, InvalidBuffer, entry->slot, entry->generation};
    store->root = read_page(store, entry->marks, PAGE_MARK_ROOT, lock);
}

bool marks_share(Relation rel, const Entry *entry, MarkStore *store)
{
    if (entry->marks == 0)
        return false;
    lock_root(rel, entry, store, BUFFER_LOCK_SHARE);
    return true;
}

void marks_lock(Relation rel, Entry *entry, MarkStore *store)
{
    if (entry->marks == 0)
        create_root(rel, entry);
    lock_root(rel, entry, store, BUFFER_LOCK_EXCLUSIVE);
    if (!directory_get(rel, store->slot, entry) || entry->generation != store->generation)
        elog(ERROR, "slot %u was reclaimed while in use", store->slot);
}

void marks_unlock(MarkStore *store)
{
    UnlockReleaseBuffer(store->root);
}

static bool in_delete_bitmap(const MarkStore *store, uint32 position)
{
    BlockNumber block = root_of(store)->bitmaps[position / BITMAP_PAGE_ROWS];

    if (block == 0)
        return false;

    Buffer buffer = read_page(store, block, PAGE_DELETE_BITMAP, BUFFER_LOCK_SHARE);
    bool deleted = row_bitmap_test(buffer_body(buffer), position % BITMAP_PAGE_ROWS);

    UnlockReleaseBuffer(buffer);
    return deleted;
}

void marks_of_row(MarkStore *store, uint32 position, MarkList *list)
{
    BlockNumber block = root_of(store)->pages[position / ROWS_PER_BLOCK];

    while (block != 0) {
        Buffer buffer = read_page(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
        const MarkPage *page = buffer_body(buffer);
        int count = position < page->limit ? mark_count(buffer) : 0;

        for (int i = 0; i < count; i++)
            if (unlikely(page->marks[i].position == position))
                mark_list_add(list, &page->marks[i]);
        block = page->next;
        UnlockReleaseBuffer(buffer);
    }
    if (in_delete_bitmap(store, position))
        mark_list_add(list, &(Mark){.xid = FrozenTransactionId,
                                    .position = position,
                                    .kind = MARK_DELETE,
                                    .mode = LockTupleExclusive,
                                    .successor = NO_ROW});
}

void marks_of_slot(MarkStore *store, bool locks, MarkList *list)
{
    marks_of_stretch(store, 0, SEGMENT_MAX_ROWS, locks, list);
}

void marks_of_stretch(MarkStore *store, uint32 start, uint32 end, bool locks, MarkList *list)
{
    const MarkRoot *root = root_of(store);

    for (uint32 first = start / ROWS_PER_BLOCK; first * ROWS_PER_BLOCK < end; first++) {
        BlockNumber block = root->pages[first];

        if (first > start / ROWS_PER_BLOCK && block == root->pages[first - 1])
            continue;
        while (block != 0) {
            Buffer buffer = read_page(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
            const MarkPage *page = buffer_body(buffer);
            int count = mark_count(buffer);

            for (int i = 0; i < count; i++)
                if (locks || page->marks[i].kind != MARK_LOCK)
                    mark_list_add(list, &page->marks[i]);
            block = page->next;
            UnlockReleaseBuffer(buffer);
        }
    }
}

void marks_deleted(MarkStore *store, uint64 *bitmap, uint32 positions)
{
    uint32 words = ROW_BITMAP_WORDS(positions);

    for (uint32 start = 0; start < words; start += BITMAP_PAGE_WORDS) {
        BlockNumber block = root_of(store)->bitmaps[start / BITMAP_PAGE_WORDS];

        if (block == 0)
            continue;

        Buffer buffer = read_page(store, block, PAGE_DELETE_BITMAP, BUFFER_LOCK_SHARE);
        const uint64 *stored = buffer_body(buffer);

        for (uint32 i = 0; i < Min(words - start, BITMAP_PAGE_WORDS); i++)
            bitmap[start + i] |= stored[i];
        UnlockReleaseBuffer(buffer);
    }
}

static void add_to_bitmap(MarkStore *store, uint32 number, const uint64 *bits)
{
    const BlockNumber *pointer = &root_of(store)->bitmaps[number];
    PGAlignedBlock image;
    uint64 *words = page_body(image.data);

    page_format(image.data, PAGE_DELETE_BITMAP, store->generation, BITMAP_PAGE_ROWS / 8);
    memcpy(words, bits, BITMAP_PAGE_ROWS / 8);
    if (*pointer == 0) {
        BlockNumber block = write_new_page(store->rel, store->slot, image.data);

        page_put(store->rel, store->root, pointer, &block, sizeof(block));
        return;
    }

    Buffer buffer = read_page(store, *pointer, PAGE_DELETE_BITMAP, BUFFER_LOCK_EXCLUSIVE);
    const uint64 *stored = buffer_body(buffer);
    int start = BITMAP_PAGE_WORDS;
    int end = 0;

    for (int i = 0; i < BITMAP_PAGE_WORDS; i++) {
        words[i] |= stored[i];
        if (words[i] != stored[i]) {
            start = Min(start, i);
            end = i + 1;
        }
    }
    if (start < end)
        page_put(store->rel, buffer, stored + start, words + start, (end - start) * sizeof(uint64));
    UnlockReleaseBuffer(buffer);
}

void marks_fold(MarkStore *store, const uint64 *bitmap, uint32 positions)
{
    uint32 words = ROW_BITMAP_WORDS(positions);

    for (uint32 start = 0; start < words; start += BITMAP_PAGE_WORDS) {
        uint64 bits[BITMAP_PAGE_WORDS] = {0};
        uint64 any = 0;

        for (uint32 i = 0; i < Min(words - start, BITMAP_PAGE_WORDS); i++)
            any |= bits[i] = bitmap[start + i];
        if (any)
            add_to_bitmap(store, start / BITMAP_PAGE_WORDS, bits);
    }
}

static void fold(MarkStore *store, const Mark *marks, int count)
{
    uint64 bitmap[ROW_BITMAP_WORDS(SEGMENT_MAX_ROWS)] = {0};

    for (int i = 0; i < count; i++)
        row_bitmap_set(bitmap, marks[i].position);
    marks_fold(store, bitmap, SEGMENT_MAX_ROWS);
}

static BlockRange range_of(const MarkStore *store, uint32 position)
{
    const BlockNumber *pages = root_of(store)->pages;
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
    Buffer buffer = read_page(store, block, PAGE_MARKS, BUFFER_LOCK_SHARE);
    const MarkPage *page = buffer_body(buffer);

    copy->block = block;
    copy->next = page->next;
    copy->count = mark_count(buffer);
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

    BlockNumber block = write_new_page(store->rel, store->slot, image.data);

    for (uint32 i = range.low; i < range.high; i++)
        pointers[i] = block;
    page_put(store->rel, store->root, &root_of(store)->pages[range.low], &pointers[range.low],
             (range.high - range.low) * sizeof(BlockNumber));
}

/* Prunes a chain of pages, and returns the room on the emptiest. */
static int prune_chain(MarkStore *store, BlockRange range, MarkJudge judge, void *arg)
{
    MarkCopy copy = {.next = root_of(store)->pages[range.low]};
    Mark folded[MARKS_PER_PAGE];
    int room = 0;

    while (copy.next != 0) {
        int kept = 0;
        int folding = 0;

        copy_page(store, copy.next, &copy);
        for (int i = 0; i < copy.count; i++) {
            const Mark *mark = &copy.marks[i];
            MarkFate fate = in_range(mark, range) ? judge(mark, arg) : MARK_DROP;

            if (fate == MARK_KEEP)
                copy.marks[kept++] = *mark;
            else if (fate == MARK_FOLD)
                folded[folding++] = *mark;
        }
        if (folding > 0)
            fold(store, folded, folding);
        if (kept < copy.count) {
            copy.count = kept;
            store_copy(store, &copy, range);
        }
        room = Max(room, MARKS_PER_PAGE - kept);
    }
    return room;
}

uint32 marks_prune(MarkStore *store, uint32 position, MarkJudge judge, void *arg)
{
    BlockRange range = range_of(store, position);

    prune_chain(store, range, judge, arg);
    return range.high * ROWS_PER_BLOCK;
}

/* Where to cut a range of several blocks: at the newcomer if it is last, else at the median. */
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

static void make_room(MarkStore *store, uint32 position, MarkJudge judge)
{
    BlockRange range = range_of(store, position);
    BlockNumber head = root_of(store)->pages[range.low];
    MarkCopy copy;

    /* Settling for less room would prune the same page again and again. */
    if (head != 0 && prune_chain(store, range, judge, NULL) >= MARKS_PER_PAGE / 8)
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
    BlockNumber block = root_of(store)->pages[marks->position / ROWS_PER_BLOCK];
    int added = 0;

    while (block != 0 && added == 0) {
        Buffer buffer = read_page(store, block, PAGE_MARKS, BUFFER_LOCK_EXCLUSIVE);
        const MarkPage *page = buffer_body(buffer);
        int count = mark_count(buffer);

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

void marks_add(MarkStore *store, const Mark *mark, MarkJudge judge)
{
    marks_add_many(store, mark, 1, judge);
}

void marks_add_many(MarkStore *store, const Mark *marks, int count, MarkJudge judge)
{
    for (int done = 0, end = 0; done < count;) {
        while (end < count &&
               marks[end].position / ROWS_PER_BLOCK == marks[done].position / ROWS_PER_BLOCK)
            end++;

        int added = try_to_add(store, marks + done, end - done);

        if (added == 0)
            make_room(store, marks[done].position, judge);
        done += added;
    }
}
