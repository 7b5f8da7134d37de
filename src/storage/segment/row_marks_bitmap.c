/*
 * The delete bitmap: a bit for each row whose delete every snapshot sees. Bits are never cleared.
 */
#include "postgres.h"

#include "codec/base/bitmap.h"
#include "storage/segment/row_marks_page.h"
#include "storage/segment/row_marks.h"

#define BITMAP_PAGE_WORDS (BITMAP_PAGE_ROWS / 64)

bool marks_bitmap_has(const MarkStore *store, uint32 position)
{
    BlockNumber block = mark_page_root(store)->bitmaps[position / BITMAP_PAGE_ROWS];

    if (block == 0)
        return false;

    Buffer buffer = mark_page_read(store, block, PAGE_DELETE_BITMAP, BUFFER_LOCK_SHARE);
    bool deleted = bitmap_test(buffer_body(buffer), position % BITMAP_PAGE_ROWS);

    UnlockReleaseBuffer(buffer);
    return deleted;
}

void marks_deleted(MarkStore *store, uint64 *bitmap, uint32 positions)
{
    uint32 words = BITMAP_WORDS(positions);

    for (uint32 start = 0; start < words; start += BITMAP_PAGE_WORDS) {
        BlockNumber block = mark_page_root(store)->bitmaps[start / BITMAP_PAGE_WORDS];

        if (block == 0)
            continue;

        Buffer buffer = mark_page_read(store, block, PAGE_DELETE_BITMAP, BUFFER_LOCK_SHARE);
        const uint64 *stored = buffer_body(buffer);

        for (uint32 i = 0; i < Min(words - start, BITMAP_PAGE_WORDS); i++)
            bitmap[start + i] |= stored[i];
        UnlockReleaseBuffer(buffer);
    }
}

static void add_to_bitmap(MarkStore *store, uint32 number, const uint64 *bits)
{
    const BlockNumber *pointer = &mark_page_root(store)->bitmaps[number];
    PGAlignedBlock image;
    uint64 *words = page_body(image.data);

    page_format(image.data, PAGE_DELETE_BITMAP, store->generation, BITMAP_PAGE_ROWS / 8);
    memcpy(words, bits, BITMAP_PAGE_ROWS / 8);
    if (*pointer == 0) {
        BlockNumber block = mark_page_write_new(store->rel, store->slot, image.data);

        page_put(store->rel, store->root, pointer, &block, sizeof(block));
        return;
    }

    Buffer buffer = mark_page_read(store, *pointer, PAGE_DELETE_BITMAP, BUFFER_LOCK_EXCLUSIVE);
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

void marks_add_to_bitmap(MarkStore *store, const uint64 *bitmap, uint32 positions)
{
    uint32 words = BITMAP_WORDS(positions);

    for (uint32 start = 0; start < words; start += BITMAP_PAGE_WORDS) {
        uint64 bits[BITMAP_PAGE_WORDS] = {0};
        uint64 any = 0;

        for (uint32 i = 0; i < Min(words - start, BITMAP_PAGE_WORDS); i++)
            any |= bits[i] = bitmap[start + i];
        if (any)
            add_to_bitmap(store, start / BITMAP_PAGE_WORDS, bits);
    }
}
