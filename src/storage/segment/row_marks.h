/*
 * Marks record deletes, updates and locks of the rows of one slot. A root page says which page
 * holds the marks of each ROWS_PER_BLOCK positions, and where the delete bitmap is. The root's
 * buffer lock guards them all.
 *
 * Lock order: a root, then the root of a slot that its rows moved to, then any other page.
 */
#ifndef APPEND_DELTA_SEGMENT_ROW_MARKS_H
#define APPEND_DELTA_SEGMENT_ROW_MARKS_H

#include "storage/segment/mark.h"

/* A list that needs no allocation while it is short. Do not copy it. */
typedef struct MarkList {
    int count;
    int capacity;
    Mark *marks;
    Mark first[8];
} MarkList;

extern void mark_list_init(MarkList *list);
extern void mark_list_add(MarkList *list, const Mark *mark);
extern void mark_list_free(MarkList *list);

/* Locks a slot's marks for reading; false, with no lock, if this copy of the entry has none. */
extern bool marks_share(Relation rel, const Entry *entry, MarkStore *store);

/* Locks them for writing, and then reads the entry afresh. */
extern void marks_lock(Relation rel, Entry *entry, MarkStore *store);
extern void marks_unlock(MarkStore *store);

/* Adds a row's marks to the list. A row in the delete bitmap gets a frozen delete. */
extern void marks_of_row(MarkStore *store, uint32 position, MarkList *list);

/* Adds every mark to the list, or all but the locks. A mark may come twice. */
extern void marks_of_slot(MarkStore *store, bool locks, MarkList *list);

/* The same for the positions from `start` up to `end`, and for some around them. */
extern void marks_of_range(MarkStore *store, uint32 start, uint32 end, bool locks, MarkList *list);

/* Adds the delete bitmap to one of so many positions. Call it after marks_of_slot(). */
extern void marks_deleted(MarkStore *store, uint64 *bitmap, uint32 positions);

/* Adds a bitmap of so many positions to the delete bitmap. */
extern void marks_add_to_bitmap(MarkStore *store, const uint64 *bitmap, uint32 positions);

typedef enum MarkAction {
    MARK_KEEP,
    MARK_DROP,
    MARK_TO_BITMAP
} MarkAction;

typedef MarkAction (*MarkPruner)(const Mark *mark, void *arg);

/* A full page is pruned before it is split. The pruner's argument is the relation. */
extern void marks_add(MarkStore *store, const Mark *mark, MarkPruner pruner);

/* The same for marks in the order of their positions, with far fewer WAL records. */
extern void marks_add_many(MarkStore *store, const Mark *marks, int count, MarkPruner pruner);

/*
 * Prunes the page that holds the marks of this position, and returns the first position of the
 * next page, or SEGMENT_MAX_ROWS.
 */
extern uint32 marks_prune(MarkStore *store, uint32 position, MarkPruner pruner, void *arg);

/*
 * Uses a copy of one of the pages of a slot's marks in place of that; false if it is none. The
 * caller holds AccessExclusiveLock.
 */
extern bool marks_repoint(Relation rel, const Entry *entry, BlockNumber from, BlockNumber to);

#endif
