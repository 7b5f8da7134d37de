/* Copies everything of a table but its segments into another file. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "storage/page/blob.h"
#include "storage/segment/dedup_page.h"
#include "storage/segment/row_marks.h"
#include "storage/page/meta.h"
#include "storage/page/replaced_file.h"
#include "storage/segment/directory_copy.h"
#include "storage/segment/tail.h"

static MarkAction keep_mark(const Mark *mark, void *arg)
{
    return MARK_KEEP;
}

static void copy_marks(Relation from, Relation to, const Entry *old, Entry *new)
{
    uint64 *deleted = palloc0(SEGMENT_MAX_ROWS / 8);
    MarkStore store;
    MarkList list;

    mark_list_init(&list);
    if (marks_share(from, old, &store)) {
        marks_of_slot(&store, true, &list);
        marks_deleted(&store, deleted, SEGMENT_MAX_ROWS);
        marks_unlock(&store);

        marks_lock(to, new, &store);
        marks_add_to_bitmap(&store, deleted, SEGMENT_MAX_ROWS);
        for (int i = 0; i < list.count; i++)
            marks_add(&store, &list.marks[i], keep_mark);
        marks_unlock(&store);
    }
    mark_list_free(&list);
    pfree(deleted);
}

static void copy_blobs(Relation from, Relation to, Oid base, Entry *entry)
{
    bool handed_over = entry->kind == ENTRY_SEGMENT && !OidIsValid(entry->base);

    if (handed_over && entry->data != 0) {
        entry->base = base;
        entry->base_generation = entry->generation;
        entry->flags |= entry->forward != 0 ? ENTRY_FORWARD_IN_BASE : 0;
    } else if (entry->kind == ENTRY_DEDUP_LOG) {
        dedup_page_copy(from, entry, to, entry);
    } else if (entry->kind != ENTRY_SEGMENT && entry->data != 0) {
        entry->data = blob_copy(from, to, entry, entry->data);
    }
    if (entry->forward != 0 && !(entry->flags & ENTRY_FORWARD_IN_BASE))
        entry->forward = blob_copy(from, to, entry, entry->forward);
}

static void copy_entry(Relation from, Relation to, Oid base, const Entry *old)
{
    Entry new = *old;
    EntryEdit edit;

    /* Whoever could still want these entries' pages would hold a lock on the table. */
    if (new.state >= ENTRY_DOOMED || new.kind == ENTRY_VACATED) {
        new = (Entry){.slot = old->slot,
                      .generation = old->generation,
                      .kind = old->kind,
                      .state = ENTRY_DEAD,
                      .rows = old->rows};
        directory_put(from, to, &new);
        return;
    }
    new.marks = 0;
    directory_put(from, to, &new);
    copy_blobs(from, to, base, &new);
    if (new.kind == ENTRY_TAIL)
        tail_copy_slot(from, to, &new);
    *directory_edit(to, new.slot, &edit) = new;
    directory_save(&edit);
    copy_marks(from, to, old, &new);
}

void directory_before_copy(Relation rel)
{
    if (!rel->rd_rel->relhasindex)
        return;
    tail_seal(rel);
    replaced_file_note(rel);
}

void directory_copy(Relation from, Relation to, Oid base)
{
    int count;
    Entry *entries = directory_list(from, &count);
    MetaEdit edit;
    Meta old;

    if (!meta_read(from, &old))
        return;

    Meta *meta = meta_edit(to, &edit);

    memcpy(meta->counters, old.counters, sizeof(old.counters));
    memcpy(meta->reserved, old.reserved, sizeof(old.reserved));
    meta->open_bucket = old.open_bucket;
    meta->open_bucket_bytes = old.open_bucket_bytes;
    meta->tail_slot = old.tail_slot;
    meta_save(&edit);
    meta_require_segments_of(to, from);
    meta_fork(from);

    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        copy_entry(from, to, base, &entries[i]);
    }
    pfree(entries);
}
