/*
 * Copies each row that some snapshot may still see, once, with its inserter in HIDDEN_XMIN and its
 * deleter as a mark. Nobody can be following an update chain, so those are not kept.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "storage/segment/forward_map.h"
#include "storage/page/meta.h"
#include "storage/relation/written_tables.h"
#include "table/dml/row_lock.h"
#include "table/vacuum/vacuum_full.h"
#include "table/read/entry_snapshot.h"
#include "table/write/metadata_entry.h"
#include "table/read/entry_reader.h"
#include "table/dedup/dedup_log.h"
#include "table/dml/tid_fetch.h"
#include "table/read/row_totals.h"
#include "table/write/column_buffer.h"
#include "table/read/visibility.h"
#include "table/write/writer_flush.h"

typedef struct Copy {
    Relation from;
    Relation to;
    TransactionId horizon;
    TableOptions options;
    SnapshotData not_vacuumable;
    TupleTableSlot *slot;
    Tuplesortstate *sort; /* which rows pass through first, if it is set */
    ColumnBuffer *buffer;
    MarkList deletes;    /* of the buffer's rows */
    const Entry *source; /* the clustered segment that the buffer's rows are from, or NULL */
    VacuumFullCounts counts;
} Copy;

/* What has happened to a row. */
typedef struct RowHeader {
    int64 hidden[HIDDEN_COLUMNS];
    TransactionId deleter;
    MarkKind change;
} RowHeader;

static void keep_placement(const Copy *copy, Entry *entry, SegmentRows *rows, NewPart *curve)
{
    Segment *segment = segment_open(copy->from, copy->source);
    const Part *part = segment_find(segment, PART_CURVE, 0);

    entry->bucket = copy->source->bucket;
    entry->run = copy->source->run;
    entry->credit = copy->source->credit;
    if (part) {
        *curve = segment_copy_part(segment, part);
        rows->extra_parts = curve;
        rows->extra_count = 1;
    }
    segment_close(segment);
}

static void flush(Copy *copy)
{
    if (copy->buffer->rows == 0)
        return;

    MemoryContext old = MemoryContextSwitchTo(copy->buffer->value_memory);
    SegmentRows rows = column_buffer_rows(copy->buffer, RelationGetDescr(copy->to));
    Entry entry = {.kind = ENTRY_SEGMENT, .flags = ENTRY_COPIED, .xmin = GetCurrentTransactionId()};
    NewPart curve;

    if (copy->source)
        keep_placement(copy, &entry, &rows, &curve);
    rows.horizon = copy->horizon;
    segment_writer_store(copy->to, &copy->options, &rows, &entry);

    for (int i = 0; i < copy->deletes.count; i++) {
        const Mark *mark = &copy->deletes.marks[i];

        CHECK_FOR_INTERRUPTS();
        row_lock_inherit(copy->to, row_id(entry.slot, mark->position), mark);
    }
    MemoryContextSwitchTo(old);
    mark_list_free(&copy->deletes);
    column_buffer_clear(copy->buffer);
}

/* Marks the row that the buffer takes next. */
static void add_delete(Copy *copy, TransactionId deleter, MarkKind change)
{
    mark_list_add(&copy->deletes, &(Mark){.xid = deleter,
                                          .position = copy->buffer->rows,
                                          .kind = change,
                                          .mode = LockTupleExclusive,
                                          .successor = NO_ROW});
}

static void add_row(Copy *copy, const Datum *values, const bool *nulls, const RowHeader *header)
{
    if (TransactionIdIsValid(header->deleter))
        add_delete(copy, header->deleter, header->change);
    *(TransactionIdIsValid(header->deleter) ? &copy->counts.dying : &copy->counts.live) += 1;
    column_buffer_add(copy->buffer, values, nulls, header->hidden);
    if (column_buffer_is_full(copy->buffer, &copy->options))
        flush(copy);
}

/* A row's header goes through the sort in the fields where heap keeps its own. */
static void sort_row(Copy *copy, const RowHeader *header)
{
    HeapTuple tuple = ExecCopySlotHeapTuple(copy->slot);
    HeapTupleFields *fields = &tuple->t_data->t_choice.t_heap;

    tuple->t_data->t_infomask &= ~HEAP_XACT_MASK;
    fields->t_xmin = (TransactionId)header->hidden[HIDDEN_XMIN];
    BlockIdSet(&tuple->t_data->t_ctid.ip_blkid, hidden_raw_xmin(header->hidden[HIDDEN_XMIN]));
    fields->t_xmax = header->deleter;
    fields->t_field3.t_cid = header->change;
    tuplesort_putheaptuple(copy->sort, tuple);
    heap_freetuple(tuple);
}

static void drain_sort(Copy *copy)
{
    TupleTableSlot *slot = copy->slot;
    HeapTuple tuple;

    tuplesort_performsort(copy->sort);
    ExecClearTuple(slot);
    while ((tuple = tuplesort_getheaptuple(copy->sort, true)) != NULL) {
        const HeapTupleFields *fields = &tuple->t_data->t_choice.t_heap;
        TransactionId raw_xmin = ItemPointerGetBlockNumberNoCheck(&tuple->t_data->t_ctid);
        RowHeader header = {
            {(int64)hidden_xmin(fields->t_xmin, raw_xmin)}, fields->t_xmax, fields->t_field3.t_cid};

        CHECK_FOR_INTERRUPTS();
        heap_deform_tuple(tuple, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
        add_row(copy, slot->tts_values, slot->tts_isnull, &header);
    }
    tuplesort_end(copy->sort);
}

/*
 * Under a merge mode, where moves count as deletes, a row can have several deleters. Their xids do
 * not tell which committed first, so all are kept. Such rows are never sorted.
 */
static void note_deleter(Copy *copy, RowHeader *header, TransactionId deleter, MarkKind change)
{
    if (!TransactionIdIsValid(header->deleter)) {
        header->deleter = deleter;
        header->change = change == MARK_UPDATE ? MARK_UPDATE : MARK_DELETE;
    } else if (copy->options.merge_mode != MERGE_MODE_APPEND) {
        add_delete(copy, deleter, MARK_DELETE);
    }
}

static void find_deleter(Copy *copy, const RowPlace *place, RowHeader *header)
{
    MarkList list;

    row_marks(copy->from, place, &list);
    for (const Mark *mark = list.marks; mark < list.marks + list.count; mark++)
        if (mark->kind != MARK_LOCK && xid_state(mark->xid) != XID_ABORTED)
            note_deleter(copy, header, mark->xid, mark->kind);
    mark_list_free(&list);
}

static bool has_moved(const Entry *entry)
{
    return entry->forward != 0 && delete_is_visible(NULL, SnapshotSelf, entry->xmax, 0);
}

/*
 * A fold changes what the rows that it keeps stand for. So under a merge mode both sides of a move
 * are copied whole, as rows that it deleted and rows that it inserted.
 */
static void record_move(Copy *copy, const Entry *entry, RowHeader *header)
{
    if (entry->flags & ENTRY_REWRITTEN)
        header->hidden[HIDDEN_XMIN] =
            (int64)hidden_xmin(entry->xmin, hidden_raw_xmin(header->hidden[HIDDEN_XMIN]));
    if (has_moved(entry))
        note_deleter(copy, header, entry->xmax, MARK_DELETE);
}

/* `moved` has the entry's forwarding map if it is retired: then only its dead rows are taken. */
static void copy_vector(Copy *copy, EntryReader *reader, EntryReader *living, RowPlace *place,
                        int vector, const ForwardMap *moved)
{
    Selection rows = entry_reader_seek(reader, vector);
    Selection alive = entry_reader_seek(living, vector);
    bool may_fold = copy->options.merge_mode != MERGE_MODE_APPEND;
    int next_alive = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        RowHeader header = {.deleter = InvalidTransactionId};

        place->position = vector * VECTOR_ROWS + row;
        if (moved && !may_fold && moved->destinations[place->position] != NO_DESTINATION)
            continue;
        while (next_alive < alive.count && selection_row(&alive, next_alive) < row)
            next_alive++;
        if (next_alive == alive.count || selection_row(&alive, next_alive) != row)
            find_deleter(copy, place, &header);
        entry_reader_hidden_values(reader, row, copy->buffer->hidden, header.hidden);
        if (may_fold)
            record_move(copy, &place->entry, &header);
        entry_reader_store_row(reader, row, NULL, NULL, copy->slot);
        if (copy->sort)
            sort_row(copy, &header);
        else
            add_row(copy, copy->slot->tts_values, copy->slot->tts_isnull, &header);
    }
}

static void copy_entry(Copy *copy, EntryReader *reader, EntryReader *living, const Entry *entry)
{
    RowPlace place = {.entry = *entry};
    bool moved = has_moved(entry);
    bool clustered =
        !copy->sort && !moved && entry->run != 0 && entry->key_stamp == copy->options.key_stamp;
    ForwardMap map = moved ? forward_read(copy->from, entry) : (ForwardMap){0};

    if (clustered || copy->source)
        flush(copy);
    copy->source = clustered ? entry : NULL;
    entry_reader_open(reader, entry);
    entry_reader_open(living, entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++)
        copy_vector(copy, reader, living, &place, vector, moved ? &map : NULL);
    if (moved)
        forward_close(&map);
}

static void copy_entries(Copy *copy, const EntrySnapshot *visible)
{
    EntryReader *reader = entry_reader_create(copy->from, &copy->not_vacuumable);
    EntryReader *living = entry_reader_create(copy->from, SnapshotSelf);

    for (int i = 0; i < visible->count; i++)
        copy_entry(copy, reader, living, &visible->entries[i]);
    entry_reader_destroy(living);
    entry_reader_destroy(reader);
}

/* For an index that cannot sort: its own scan gives the order. */
static void copy_by_index(Copy *copy, Relation index)
{
    IndexScanDesc scan = compat_index_begin(copy->from, index, SnapshotAny, 0);
    ItemPointer tid;

    index_rescan(scan, NULL, 0, NULL, 0);
    while ((tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL) {
        RowHeader header = {.deleter = InvalidTransactionId};
        RowPlace place;

        CHECK_FOR_INTERRUPTS();
        if (!row_locate(copy->from, row_from_tid(tid), &place) ||
            !entry_is_visible(NULL, &copy->not_vacuumable, &place.entry) ||
            (has_moved(&place.entry) && row_follow(copy->from, &place)) ||
            !row_is_visible(copy->from, &place, &copy->not_vacuumable) ||
            !row_fetch(copy->from, &place, place_id(&place), copy->slot))
            continue;
        header.hidden[HIDDEN_XMIN] = (int64)hidden_xmin(row_inserter(copy->from, &place).xid,
                                                        row_raw_xmin(copy->from, &place));
        find_deleter(copy, &place, &header);
        slot_getallattrs(copy->slot);
        add_row(copy, copy->slot->tts_values, copy->slot->tts_isnull, &header);
    }
    index_endscan(scan);
}

/* Bucket, run and sequence numbers stay valid, and so do the running totals. */
static void copy_counters(Relation from, Relation to)
{
    Meta old;
    MetaEdit edit;

    if (!meta_read(from, &old))
        return;
    row_totals_read(from, &old.counters[COUNTER_ROWS_INSERTED],
                    &old.counters[COUNTER_ROWS_REWRITTEN]);

    Meta *meta = meta_edit(to, &edit);

    /* After a rollback the old file would hand out the same generations again. */
    old.counters[COUNTER_GENERATION] = meta->counters[COUNTER_GENERATION];
    memcpy(meta->counters, old.counters, sizeof(old.counters));
    meta_save(&edit);
    directory_continue_slots(from, to, 0);
}

/* Summaries are left for maintenance to write anew. */
static void copy_metadata(Relation from, Relation to)
{
    EntrySnapshot *visible = entry_snapshot_for_inspection(from, SnapshotSelf);

    for (int i = 0; i < visible->metadata_count; i++)
        if (visible->metadata[i].kind != ENTRY_SUMMARY)
            metadata_entry_copy(from, to, &visible->metadata[i]);
    entry_snapshot_free(visible);
}

VacuumFullCounts vacuum_full_copy(Relation from, Relation to, Relation index, TransactionId horizon)
{
    Copy copy = {.from = from, .to = to, .horizon = horizon, .slot = table_slot_create(from, NULL)};

    writer_flush(from);
    written_tables_add(from);
    options_get(from, &copy.options);
    InitNonVacuumableSnapshot(copy.not_vacuumable, GlobalVisTestFor(from));
    mark_list_init(&copy.deletes);
    copy.buffer =
        column_buffer_create(CurrentMemoryContext, RelationGetDescr(from),
                             copy.options.merge_mode == MERGE_MODE_APPEND ? 1 : HIDDEN_COLUMNS);
    copy_counters(from, to);
    copy_metadata(from, to);
    dedup_log_copy(from, to);

    EntrySnapshot *visible = entry_snapshot_for_inspection(from, &copy.not_vacuumable);

    if (index == NULL) {
        copy_entries(&copy, visible);
    } else if (index->rd_rel->relam == BTREE_AM_OID) {
        copy.sort = tuplesort_begin_cluster(RelationGetDescr(from), index, maintenance_work_mem,
                                            NULL, TUPLESORT_NONE);
        copy_entries(&copy, visible);
        drain_sort(&copy);
    } else {
        copy_by_index(&copy, index);
    }
    flush(&copy);

    for (int i = 0; i < visible->count; i++)
        if (!has_moved(&visible->entries[i]))
            copy.counts.removed += visible->entries[i].rows;
    copy.counts.removed = Max(0, copy.counts.removed - copy.counts.live - copy.counts.dying);
    entry_snapshot_free(visible);
    column_buffer_destroy(copy.buffer);
    ExecDropSingleTupleTableSlot(copy.slot);
    return copy.counts;
}
