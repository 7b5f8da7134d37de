/*
 * Decides where inserted rows go, and holds them until then.
 *
 * A writer carries the xid and command of its rows, so it can be flushed at any later point of the
 * transaction, within a subtransaction too. A flush that fails can be repeated.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "storage/meta.h"
#include "storage/tail.h"
#include "table/activity.h"
#include "table/keyresult.h"
#include "table/rowbuffer.h"
#include "table/sequence.h"
#include "table/writer.h"

/* This many rows, or bytes, are worth a segment. */
#define BULK_ROWS 1000
#define BULK_BYTES ((Size)1024 * 1024)

/* A batch of COPY this large shows that more will follow. */
#define BULK_BATCH 256

#define TAIL_BATCH 64

/* The rows that one command of one subtransaction adds to one table. */
typedef struct Writer {
    dlist_node node;
    Oid relid;
    TransactionId xid;
    SubTransactionId subxact;
    CommandId cid;
    bool frozen;
    bool tids_wanted;
    bool tail_only;
    bool bulk;      /* the command has proved large */
    int tail_rows;  /* sent straight to the tail */
    int rows_saved; /* of the buffer, by a flush to the tail that then failed */
    Entry entry;    /* of the segment being built, or free */
    TableOptions options;
    RowBuffer *buffer;
} Writer;

static dlist_head writers = DLIST_STATIC_INIT(writers);
static Size buffered_bytes;

/* Commands below this one may return the TIDs of the rows that they insert. */
static CommandId returning_below;

static ExecutorStart_hook_type next_executor_start;
static ExecutorFinish_hook_type next_executor_finish;

static Size memory_budget(void)
{
    return rowset_byte_limit((Size)maintenance_work_mem * 1024);
}

static Writer *find_writer(Oid relid)
{
    dlist_iter iter;

    dlist_foreach (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (writer->relid == relid) {
            dlist_move_head(&writers, &writer->node);
            return writer;
        }
    }
    return NULL;
}

static void discard(Writer *writer)
{
    buffered_bytes -= writer->buffer->bytes;
    dlist_delete(&writer->node);
    rowbuffer_destroy(writer->buffer);
    pfree(writer);
}

static RowBuffer *create_buffer(const Writer *writer, Relation rel)
{
    return rowbuffer_create(TopTransactionContext, RelationGetDescr(rel),
                            writer->options.merge_mode == MERGE_MODE_APPEND ? 0 : HIDDEN_COLUMNS);
}

/* Under a merge mode, rows get their sequence numbers when they leave the buffer. */
static void number_rows(const Writer *writer, Relation rel)
{
    const RowBuffer *buffer = writer->buffer;

    if (buffer->hidden == 0)
        return;

    Datum *numbers = buffer->columns[buffer->width + HIDDEN_SEQUENCE].values;
    int count = 0;

    for (int row = 0; row < buffer->rows; row++)
        count += numbers[row] == 0;

    uint64 next = count > 0 ? sequence_take(rel, writer->cid, count) : 0;

    for (int row = 0; row < buffer->rows; row++)
        if (numbers[row] == 0)
            numbers[row] = next++;
}

static TailRow tail_header(const Writer *writer, int row)
{
    TailRow header = {.xmin = writer->frozen ? FrozenTransactionId : writer->xid,
                      .cmin = writer->cid};

    if (writer->buffer->hidden > 0) {
        header.sequence = rowbuffer_hidden(writer->buffer, row, HIDDEN_SEQUENCE);
        header.marker = (uint16)rowbuffer_hidden(writer->buffer, row, HIDDEN_MARKER);
    }
    return header;
}

static void flush_to_tail(Writer *writer, Relation rel)
{
    const RowBuffer *buffer = writer->buffer;
    Datum *values = palloc(buffer->width * sizeof(Datum));
    bool *nulls = palloc(buffer->width * sizeof(bool));
    TailInsert batch[TAIL_BATCH];

    while (writer->rows_saved < buffer->rows) {
        int count = Min(TAIL_BATCH, buffer->rows - writer->rows_saved);

        for (int i = 0; i < count; i++) {
            rowbuffer_get(buffer, writer->rows_saved + i, values, nulls);
            batch[i].header = tail_header(writer, writer->rows_saved + i);
            batch[i].tuple = compat_form_minimal_tuple(RelationGetDescr(rel), values, nulls);
        }
        for (int done = 0; done < count;) {
            int added = tail_append(rel, batch + done, count - done);

            done += added;
            writer->rows_saved += added;
        }
        for (int i = 0; i < count; i++)
            pfree(batch[i].tuple);
    }
    pfree(values);
    pfree(nulls);
}

/* Logs the entry before any of its TIDs is handed out. */
static void start_segment(Writer *writer, Relation rel)
{
    Entry entry = {
        .kind = ENTRY_SEGMENT, .state = ENTRY_BUILDING, .xmin = writer->xid, .cmin = writer->cid};

    /* Later small writes must not land in a slot that arrived earlier. */
    if (writer->options.key_count == 0)
        tail_seal(rel);
    directory_add(rel, &entry);
    writer->entry = entry;
}

static void flush_to_segment(Writer *writer, Relation rel)
{
    EntryEdit edit;

    if (writer->entry.kind == ENTRY_FREE)
        start_segment(writer, rel);

    Entry entry = writer->entry;

    if (writer->buffer->rows > 0) {
        RowSet rows = rowbuffer_rowset(writer->buffer, RelationGetDescr(rel));

        rows.hidden[HIDDEN_XMIN].values = NULL;
        rowset_write(rel, &writer->options, &rows, &entry);
        entry.bucket = meta_join_bucket(rel, entry.bytes, writer->options.bucket_size);
        entry.state = ENTRY_SEALED;
        if (writer->frozen)
            entry.xmin = FrozenTransactionId;
    } else {
        entry.xmin = InvalidTransactionId;
    }

    /* Others may have locked rows already, by following an update. */
    entry.marks = directory_edit(rel, entry.slot, &edit)->marks;
    edit.entry = entry;
    directory_save(&edit);
    writer->entry.kind = ENTRY_FREE;
}

static bool is_worth_a_segment(const Writer *writer)
{
    const RowBuffer *buffer = writer->buffer;

    return writer->rows_saved == 0 && buffer->rows > 0 &&
           (writer->bulk || buffer->rows >= BULK_ROWS || buffer->bytes >= BULK_BYTES);
}

static void flush(Writer *writer, Relation rel)
{
    bool any = writer->buffer->rows > 0;

    /*
     * Recovery learns which xids were used from the headers of WAL records. Those must carry the
     * rows' xid or a later one, or a crash would give it, and the rows, to another transaction.
     */
    if (any && !IsInParallelMode())
        GetCurrentTransactionId();
    number_rows(writer, rel);
    if (writer->entry.kind != ENTRY_FREE || is_worth_a_segment(writer))
        flush_to_segment(writer, rel);
    else if (any)
        flush_to_tail(writer, rel);
    buffered_bytes -= writer->buffer->bytes;
    rowbuffer_clear(writer->buffer);
    writer->rows_saved = 0;

    /* A reader locks and then reads, so a writer must write and then look for locks. */
    if (any)
        CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
}

static void finish(Writer *writer)
{
    if (writer->buffer->rows > 0 || writer->entry.kind != ENTRY_FREE) {
        Relation rel = try_relation_open(writer->relid, NoLock);

        if (rel) {
            flush(writer, rel);
            relation_close(rel, NoLock);
        }
    }
    discard(writer);
}

static void finish_from(CommandId cid)
{
    dlist_mutable_iter iter;

    dlist_foreach_modify (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (writer->cid >= cid)
            finish(writer);
    }
}

void writer_flush(Relation rel)
{
    Writer *writer = find_writer(RelationGetRelid(rel));

    if (writer) {
        flush(writer, rel);
        discard(writer);
    }
}

void writer_flush_visible(Relation rel, Snapshot snapshot)
{
    Writer *writer = find_writer(RelationGetRelid(rel));

    if (writer && (!IsMVCCSnapshot(snapshot) || writer->cid < snapshot->curcid))
        writer_flush(rel);
}

/* Some checks of uniqueness read the values of rows that others have not committed. */
static bool others_read_uncommitted_rows(Relation rel)
{
    List *indexes = rel->rd_rel->relhasindex ? RelationGetIndexList(rel) : NIL;
    bool found = false;
    ListCell *cell;

    foreach (cell, indexes) {
        HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));

        if (!HeapTupleIsValid(tuple))
            continue;

        Form_pg_index index = (Form_pg_index)GETSTRUCT(tuple);

        found = found || index->indisexclusion ||
                (index->indisunique && !heap_attisnull(tuple, Anum_pg_index_indexprs, NULL));
        ReleaseSysCache(tuple);
    }
    list_free(indexes);
    return found;
}

static Writer *get_writer(Relation rel, CommandId cid, int options, bool tids_wanted)
{
    TransactionId xid = GetCurrentTransactionId();
    Writer *writer = find_writer(RelationGetRelid(rel));

    tids_wanted = tids_wanted || rel->rd_rel->relhasindex || rel->trigdesc || cid < returning_below;
    if (writer && writer->xid == xid && writer->cid == cid && (writer->tids_wanted || !tids_wanted))
        return writer;
    if (writer)
        writer_flush(rel);

    writer = MemoryContextAllocZero(TopTransactionContext, sizeof(Writer));
    writer->relid = RelationGetRelid(rel);
    writer->xid = xid;
    writer->subxact = GetCurrentSubTransactionId();
    writer->cid = cid;
    writer->frozen = (options & TABLE_INSERT_FROZEN) != 0;
    writer->tids_wanted = tids_wanted;
    options_get(rel, &writer->options);
    activity_note(rel);
    writer->buffer = create_buffer(writer, rel);
    dlist_push_head(&writers, &writer->node);
    return writer;
}

static void add_to_buffer(Writer *writer, Relation rel, TupleTableSlot *slot)
{
    static const int64 unnumbered[HIDDEN_COLUMNS];

    slot_getallattrs(slot);
    if (writer->options.merge_mode != MERGE_MODE_APPEND)
        mode_check_row(rel, &writer->options, slot);
    rowbuffer_add(writer->buffer, slot->tts_values, slot->tts_isnull, unnumbered);
}

static void buffer_row(Writer *writer, Relation rel, TupleTableSlot *slot)
{
    Size before = writer->buffer->bytes;

    add_to_buffer(writer, rel, slot);
    buffered_bytes += writer->buffer->bytes - before;
}

/* An emptied buffer keeps its arrays, which count against no budget. */
static void flush_and_shrink(Writer *writer, Relation rel)
{
    RowBuffer *emptied = writer->buffer;

    flush(writer, rel);
    writer->buffer = create_buffer(writer, rel);
    rowbuffer_destroy(emptied);
}

/* Memory is shared by all the partitions of a load; the fullest gives its share back. */
static void relieve_memory(void)
{
    Writer *fullest = NULL;
    dlist_iter iter;

    dlist_foreach (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (fullest == NULL || writer->buffer->bytes > fullest->buffer->bytes)
            fullest = writer;
    }
    if (fullest == NULL)
        return;

    Relation rel = relation_open(fullest->relid, NoLock);

    flush_and_shrink(fullest, rel);
    relation_close(rel, NoLock);
}

static void flush_if_full(Writer *writer, Relation rel)
{
    if (writer->buffer->rows >= writer->options.segment_rows ||
        writer->buffer->bytes >= memory_budget()) {
        writer->bulk = true;
        if (writer->buffer->bytes < buffered_bytes)
            flush_and_shrink(writer, rel);
        else
            flush(writer, rel);
    } else if (writer->buffer->bytes < buffered_bytes &&
               buffered_bytes >= Max((Size)maintenance_work_mem * 512, memory_budget())) {
        relieve_memory();
    }
}

static RowId insert_in_tail(Writer *writer, Relation rel, TupleTableSlot *slot, uint32 token)
{
    TupleDesc desc = RelationGetDescr(rel);
    Datum *values = palloc(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts * sizeof(bool));
    TailInsert row;

    /* Rows keep their order, and this one passes through the buffer to be detoasted. */
    if (writer->buffer->rows > 0)
        flush(writer, rel);
    add_to_buffer(writer, rel, slot);
    number_rows(writer, rel);
    rowbuffer_get(writer->buffer, 0, values, nulls);
    row.header = tail_header(writer, 0);
    row.header.token = token;
    row.tuple = compat_form_minimal_tuple(desc, values, nulls);
    rowbuffer_clear(writer->buffer);

    tail_append(rel, &row, 1);
    pfree(row.tuple);
    pfree(values);
    pfree(nulls);
    CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
    return row.id;
}

static void become_bulk(Writer *writer, Relation rel)
{
    writer->tail_only = others_read_uncommitted_rows(rel);
    writer->bulk = !writer->tail_only;
}

/* Gives a row its address. It is stored if that is in the tail, and must be buffered otherwise. */
static RowId place(Writer *writer, Relation rel, TupleTableSlot *slot)
{
    if (!writer->bulk && !writer->tail_only && writer->tail_rows >= BULK_ROWS)
        become_bulk(writer, rel);
    if (!writer->bulk) {
        writer->tail_rows += !writer->tail_only;
        return insert_in_tail(writer, rel, slot, 0);
    }
    if (writer->entry.kind == ENTRY_FREE)
        start_segment(writer, rel);
    return row_id(writer->entry.slot, writer->buffer->rows);
}

static void name_row(TupleTableSlot *slot, Relation rel, RowId id)
{
    slot->tts_tableOid = RelationGetRelid(rel);
    if (id == NO_ROW)
        ItemPointerSetInvalid(&slot->tts_tid);
    else
        row_to_tid(id, &slot->tts_tid);
}

void writer_insert(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options)
{
    Writer *writer = get_writer(rel, cid, options, false);

    if (writer->tids_wanted && count >= BULK_BATCH && !writer->bulk && !writer->tail_only)
        become_bulk(writer, rel);
    for (int i = 0; i < count; i++) {
        RowId id = writer->tids_wanted ? place(writer, rel, slots[i]) : NO_ROW;

        if (writer->bulk || !writer->tids_wanted) {
            buffer_row(writer, rel, slots[i]);
            flush_if_full(writer, rel);
        }
        name_row(slots[i], rel, id);
    }
}

void writer_insert_change(Relation rel, const Datum *values, const bool *nulls, CommandId cid,
                          uint64 sequence, int64 marker)
{
    Writer *writer = get_writer(rel, cid, 0, false);
    const int64 hidden[HIDDEN_COLUMNS] = {
        [HIDDEN_SEQUENCE] = (int64)sequence, [HIDDEN_MARKER] = marker};
    Size before = writer->buffer->bytes;

    /* The tail has no room for the signs that a fold has summed. */
    writer->bulk |= marker != 0 && marker != MARKER_RESET;
    rowbuffer_add(writer->buffer, values, nulls, hidden);
    buffered_bytes += writer->buffer->bytes - before;
    flush_if_full(writer, rel);
}

void writer_insert_speculative(Relation rel, TupleTableSlot *slot, CommandId cid, uint32 token)
{
    Writer *writer = get_writer(rel, cid, 0, true);

    /* An upsert's updates would otherwise end a segment at each of its inserts. */
    writer->bulk = false;
    writer->tail_only = true;
    if (writer->entry.kind != ENTRY_FREE)
        flush(writer, rel);
    name_row(slot, rel, insert_in_tail(writer, rel, slot, token));
}

RowId writer_place(Relation rel, TupleTableSlot *slot, CommandId cid)
{
    return place(get_writer(rel, cid, 0, true), rel, slot);
}

void writer_settle(Relation rel, TupleTableSlot *slot, RowId id, bool keep)
{
    Writer *writer = find_writer(RelationGetRelid(rel));

    if (!keep) {
        if (!writer->bulk)
            tail_resolve(rel, id, false);
        return;
    }
    if (writer->bulk) {
        buffer_row(writer, rel, slot);
        flush_if_full(writer, rel);
    }
    name_row(slot, rel, id);
}

bool writer_fetch(Relation rel, RowId id, Datum *values, bool *nulls)
{
    const Writer *writer = find_writer(RelationGetRelid(rel));

    if (writer == NULL || writer->entry.kind == ENTRY_FREE || writer->entry.slot != row_slot(id) ||
        (int)row_position(id) >= writer->buffer->rows)
        return false;
    rowbuffer_get(writer->buffer, (int)row_position(id), values, nulls);
    return true;
}

static void start_executor(QueryDesc *query, int flags)
{
    const PlannedStmt *statement = query->plannedstmt;

    /* Parallel workers cannot see into this backend's memory. */
    if (statement->parallelModeNeeded && !IsInParallelMode())
        finish_from(FirstCommandId);
    if (statement->hasReturning || statement->hasModifyingCTE)
        returning_below = GetCurrentCommandId(false) + 1;
    (next_executor_start ? next_executor_start : standard_ExecutorStart)(query, flags);
}

static void finish_executor(QueryDesc *query)
{
    (next_executor_finish ? next_executor_finish : standard_ExecutorFinish)(query);
    if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE) {
        finish_from(query->estate->es_output_cid);
        sequence_end_command(query->estate->es_output_cid);
    }
    keyresult_forget();
}

static void end_transaction(XactEvent event, void *arg)
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        finish_from(FirstCommandId);
        return;
    }
    dlist_init(&writers);
    buffered_bytes = 0;
    returning_below = FirstCommandId;
}

static void end_subtransaction(SubXactEvent event, SubTransactionId subxact,
                               SubTransactionId parent, void *arg)
{
    dlist_mutable_iter iter;

    dlist_foreach_modify (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (writer->subxact < subxact)
            continue;
        if (event == SUBXACT_EVENT_ABORT_SUB)
            discard(writer);
        else if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
            finish(writer); /* the parent's xid is an earlier one: see flush() */
    }
}

void writer_init(void)
{
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
    next_executor_finish = ExecutorFinish_hook;
    ExecutorFinish_hook = finish_executor;
    RegisterXactCallback(end_transaction, NULL);
    RegisterSubXactCallback(end_subtransaction, NULL);
}
