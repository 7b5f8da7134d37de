/*
 * Stores the directory's entries. The buffer lock of its page guards each.
 *
 * Slots are handed out in rising order, so that a TID is not given to a second row. Their places
 * are reused, so that the directory stays as small as the table. As in linear hashing, slot s has
 * place s % ENTRIES_PER_PAGE of a page whose number is s / ENTRIES_PER_PAGE, its *home*, less any
 * number of its leading bits. A slot whose places are all taken is skipped; an entry never moves.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/lmgr.h"
#include "storage/page/directory_pages.h"

#include "storage/page/directory.h"
#include "storage/page/directory_version.h"
#include "storage/page/space.h"
#include "storage/page/meta.h"
#include "storage/page/page.h"
#include "storage/page/replaced_file.h"

/* After this many slots the numbering starts over. */
#define SLOT_CYCLE (MAX_SLOTS / ENTRIES_PER_PAGE * ENTRIES_PER_PAGE)

#define NO_PAGE PG_UINT32_MAX

/* The pages where slots were last found, in whatever table. They are only hints. */
static uint32 known_pages[1024];

StaticAssertDecl(sizeof(Entry) == 160, "entries are part of the stored format");

void directory_lock(Relation rel)
{
    LockPage(rel, META_BLOCK, ExclusiveLock);
}

void directory_unlock(Relation rel)
{
    UnlockPage(rel, META_BLOCK, ExclusiveLock);
}

uint32 directory_slots(Relation rel)
{
    Meta meta;

    if (!meta_read(rel, &meta))
        return 0;
    return Max(meta.directory_pages * ENTRIES_PER_PAGE,
               (uint32)Min(meta.counters[COUNTER_SLOT], SLOT_CYCLE));
}

/* Steps down through the pages that a slot can be on, starting from its home. */
static uint32 lower_page(uint32 number)
{
    return number == 0 ? NO_PAGE : number - (1U << pg_leftmost_one_pos32(number));
}

static Entry *place_of(Buffer buffer, uint32 slot)
{
    return (Entry *)buffer_body(buffer) + slot % ENTRIES_PER_PAGE;
}

static Buffer probe_page(Relation rel, uint32 number, uint32 slot, int lock)
{
    Buffer buffer = directory_pages_read(rel, number, lock);

    if (!BufferIsValid(buffer) ||
        (place_of(buffer, slot)->kind != ENTRY_FREE && place_of(buffer, slot)->slot == slot))
        return buffer;
    UnlockReleaseBuffer(buffer);
    return InvalidBuffer;
}

/* Locks the page that has a slot's entry, if it is in use, and gives the page's number. */
static Buffer find_slot(Relation rel, uint32 slot, int lock, uint32 *number)
{
    uint32 *known = &known_pages[slot % lengthof(known_pages)];
    Buffer buffer = probe_page(rel, *known, slot, lock);
    uint32 pages = BufferIsValid(buffer) ? 0 : directory_pages_count(rel);

    *number = *known;
    for (uint32 next = slot / ENTRIES_PER_PAGE; !BufferIsValid(buffer) && next != NO_PAGE;
         next = lower_page(next)) {
        if (next < pages && next != *known)
            buffer = probe_page(rel, *number = next, slot, lock);
    }
    if (BufferIsValid(buffer))
        *known = *number;
    return buffer;
}

static uint32 page_of_slot(Relation rel, uint32 slot)
{
    uint32 number;
    Buffer buffer = find_slot(rel, slot, BUFFER_LOCK_SHARE, &number);

    if (!BufferIsValid(buffer))
        return NO_PAGE;
    UnlockReleaseBuffer(buffer);
    return number;
}

BlockNumber directory_block(Relation rel, uint32 slot)
{
    return directory_pages_block(rel, page_of_slot(rel, slot));
}

Entry *directory_list_unordered(Relation rel, int *count)
{
    uint32 pages = directory_pages_count(rel);
    Entry *list =
        palloc_extended(Max(pages * ENTRIES_PER_PAGE, 1) * sizeof(Entry), MCXT_ALLOC_HUGE);

    *count = 0;
    for (uint32 number = 0; number < pages; number++) {
        CHECK_FOR_INTERRUPTS();

        Buffer buffer = directory_pages_read(rel, number, BUFFER_LOCK_SHARE);
        const Entry *entries = buffer_body(buffer);

        for (uint32 i = 0; i < ENTRIES_PER_PAGE; i++)
            if (entries[i].kind != ENTRY_FREE)
                list[(*count)++] = entries[i];
        UnlockReleaseBuffer(buffer);
    }
    return list;
}

uint32 directory_capacity(Relation rel)
{
    return directory_pages_count(rel) * ENTRIES_PER_PAGE;
}

/* Recovery runs none of our code, but gives each page that it changes a higher LSN. */
uint64 directory_stamp(Relation rel)
{
    uint64 sum = 0;

    if (!RecoveryInProgress())
        return directory_version_read(rel);
    for (uint32 number = directory_pages_count(rel); number-- > 0;) {
        Buffer buffer = directory_pages_read(rel, number, BUFFER_LOCK_SHARE);

        sum += BufferGetLSNAtomic(buffer);
        UnlockReleaseBuffer(buffer);
    }
    return sum;
}

int directory_compare_slots(const void *a, const void *b)
{
    return space_compare_numbers(&((const Entry *)a)->slot, &((const Entry *)b)->slot);
}

Entry *directory_list(Relation rel, int *count)
{
    Entry *list = directory_list_unordered(rel, count);

    qsort(list, *count, sizeof(Entry), directory_compare_slots);
    return list;
}

bool directory_get(Relation rel, uint32 slot, Entry *entry)
{
    uint32 number;
    Buffer buffer = find_slot(rel, slot, BUFFER_LOCK_SHARE, &number);

    if (!BufferIsValid(buffer))
        return false;
    *entry = *place_of(buffer, slot);
    UnlockReleaseBuffer(buffer);
    return true;
}

static void store_entry(Relation rel, uint32 number, const Entry *entry)
{
    if (number != entry->slot / ENTRIES_PER_PAGE)
        meta_require_version(rel, FORMAT_VERSION_SPARSE_SLOTS);

    Buffer buffer = directory_pages_read(rel, number, BUFFER_LOCK_EXCLUSIVE);

    page_put(rel, buffer, place_of(buffer, entry->slot), entry, sizeof(Entry));
    directory_version_advance(rel);
    UnlockReleaseBuffer(buffer);
}

/* For each slot of one home, the lowest page with a place for it; NO_PAGE if none, or if in use. */
static void find_places(Relation rel, uint32 home, uint32 pages, uint32 *places)
{
    bool in_use[ENTRIES_PER_PAGE] = {0};

    for (uint32 i = 0; i < ENTRIES_PER_PAGE; i++)
        places[i] = NO_PAGE;
    for (uint32 number = home; number != NO_PAGE; number = lower_page(number)) {
        if (number >= pages)
            continue;

        Buffer buffer = directory_pages_read(rel, number, BUFFER_LOCK_SHARE);
        const Entry *entries = buffer_body(buffer);

        for (uint32 i = 0; i < ENTRIES_PER_PAGE; i++) {
            in_use[i] |=
                entries[i].kind != ENTRY_FREE && entries[i].slot / ENTRIES_PER_PAGE == home;
            if (in_use[i] || entries[i].kind == ENTRY_FREE)
                places[i] = in_use[i] ? NO_PAGE : number;
        }
        UnlockReleaseBuffer(buffer);
    }
}

/*
 * Whether to add a page: it would have places for the slots of this home, many of them are yet to
 * be handed out, and most of those would otherwise be skipped.
 */
static bool should_grow(uint32 slot, uint32 pages, const uint32 *places)
{
    uint32 number = slot / ENTRIES_PER_PAGE;
    uint32 left = ENTRIES_PER_PAGE - slot % ENTRIES_PER_PAGE;
    uint32 usable = 0;

    while (number > pages)
        number = lower_page(number);
    for (uint32 i = slot % ENTRIES_PER_PAGE; i < ENTRIES_PER_PAGE; i++)
        usable += places[i] != NO_PAGE;
    return number == pages && left >= ENTRIES_PER_PAGE / 2 && usable < left / 4;
}

/*
 * How many slots have been handed out or skipped. A file that release 1.0 wrote has no such count,
 * and goes on from its highest slot.
 */
static uint64 slots_passed(Relation rel)
{
    Meta meta = {0};
    int count;

    if (!meta_read(rel, &meta) || meta.counters[COUNTER_SLOT] != 0)
        return meta.counters[COUNTER_SLOT];

    Entry *entries = directory_list(rel, &count);
    uint64 passed = count > 0 ? entries[count - 1].slot + 1 : 0;

    pfree(entries);
    return passed;
}

/* Takes the next slot that has a place, and returns the page of that place. */
static uint32 take_slot(Relation rel, uint32 *slot)
{
    uint64 start = slots_passed(rel);
    uint32 places[ENTRIES_PER_PAGE];

    for (uint64 next = start; next < start + SLOT_CYCLE + ENTRIES_PER_PAGE;) {
        uint32 first = next % SLOT_CYCLE;
        uint32 pages = directory_pages_count(rel);

        CHECK_FOR_INTERRUPTS();
        find_places(rel, first / ENTRIES_PER_PAGE, pages, places);
        if (should_grow(first, pages, places)) {
            directory_pages_append(rel, pages);
            find_places(rel, first / ENTRIES_PER_PAGE, pages + 1, places);
        }
        do {
            *slot = next++ % SLOT_CYCLE;
            if (places[*slot % ENTRIES_PER_PAGE] != NO_PAGE) {
                meta_set(rel, COUNTER_SLOT, next);
                return places[*slot % ENTRIES_PER_PAGE];
            }
        } while (next % ENTRIES_PER_PAGE != 0);
    }
    ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    errmsg("table \"%s\" has too many segments", RelationGetRelationName(rel)),
                    errhint("Run append_delta.optimize() and VACUUM, or partition the table.")));
}

/* Should that file come back, the indexes may still point into the slots that its copy took. */
static void skip_slots_in(Relation rel, Relation replaced)
{
    directory_continue_slots(rel, replaced, 0);
}

void directory_add(Relation rel, Entry *entry)
{
    entry->generation = meta_advance(rel, COUNTER_GENERATION, 1);
    if (entry->arrival == 0)
        entry->arrival = entry->generation << SEGMENT_ROW_BITS;

    directory_lock(rel);
    store_entry(rel, take_slot(rel, &entry->slot), entry);
    directory_unlock(rel);
    replaced_file_visit(rel, skip_slots_in);
}

void directory_begin(Relation rel, Entry *entry)
{
    entry->state = ENTRY_BUILDING;
    directory_add(rel, entry);
}

void directory_continue_slots(Relation from, Relation to, uint32 spare)
{
    uint64 passed = slots_passed(from) + spare;

    /* A file without a count gets one, since its highest slot may yet be freed. */
    if (passed > 0)
        meta_set(to, COUNTER_SLOT, Max(passed, slots_passed(to)));
}

void directory_put(Relation from, Relation to, const Entry *entry)
{
    uint32 number = page_of_slot(from, entry->slot);

    if (number == NO_PAGE)
        elog(ERROR, "slot %u of table \"%s\" is not in use", entry->slot,
             RelationGetRelationName(from));
    for (uint32 pages = directory_pages_count(to); pages <= number; pages++)
        directory_pages_append(to, pages);
    store_entry(to, number, entry);
}

Entry *directory_edit(Relation rel, uint32 slot, EntryEdit *edit)
{
    uint32 number;

    edit->rel = rel;
    edit->buffer = find_slot(rel, slot, BUFFER_LOCK_EXCLUSIVE, &number);
    if (!BufferIsValid(edit->buffer))
        elog(ERROR, "slot %u of table \"%s\" is not in use", slot, RelationGetRelationName(rel));
    edit->entry = *place_of(edit->buffer, slot);
    return &edit->entry;
}

void directory_save(EntryEdit *edit)
{
    page_put(edit->rel, edit->buffer, place_of(edit->buffer, edit->entry.slot), &edit->entry,
             sizeof(Entry));
    directory_version_advance(edit->rel);
    UnlockReleaseBuffer(edit->buffer);
}

void directory_cancel(EntryEdit *edit)
{
    UnlockReleaseBuffer(edit->buffer);
}

void directory_seal(Relation rel, Entry *entry)
{
    EntryEdit edit;

    /* Others may have locked its rows already, by following an update. */
    entry->marks = directory_edit(rel, entry->slot, &edit)->marks;
    entry->state = ENTRY_SEALED;
    edit.entry = *entry;
    directory_save(&edit);
}

void directory_remove(Relation rel, uint32 slot)
{
    EntryEdit edit;

    directory_lock(rel);

    Entry *entry = directory_edit(rel, slot, &edit);

    memset(entry, 0, sizeof(Entry));
    entry->slot = slot;
    directory_save(&edit);
    directory_unlock(rel);
}
