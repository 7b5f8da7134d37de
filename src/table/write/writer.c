/* Decides which way inserted rows take, and when those that wait in memory are written out. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "storage/segment/tail.h"
#include "storage/relation/written_tables.h"
#include "table/write/merge_rules.h"
#include "table/write/row_seqno.h"
#include "table/write/insert_buffer.h"
#include "table/write/writer.h"

/* A batch of COPY this large shows that more will follow. */
#define BULK_BATCH 256

/* A table has at most one. */
typedef struct Writer {
    dlist_node node;
    Oid relid;
    SubTransactionId subxact;
    bool tids_wanted;
    bool tail_only;
    int tail_rows;   /* sent straight to the tail */
    Size counted;    /* its share of buffered_bytes */
    uint64 sequence; /* of the row that is being inserted, or 0 if it has none yet */
    InsertBuffer inserts;
} Writer;

static dlist_head writers = DLIST_STATIC_INIT(writers);
static Size buffered_bytes;

/* Commands below this one may return the TIDs of the rows that they insert. */
static CommandId returning_below;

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
    buffered_bytes -= writer->counted;
    dlist_delete(&writer->node);
    column_buffer_destroy(writer->inserts.buffer);
    pfree(writer);
}

static void recount(Writer *writer)
{
    buffered_bytes += writer->inserts.buffer->bytes - writer->counted;
    writer->counted = writer->inserts.buffer->bytes;
}

static bool is_numbered(const Writer *writer)
{
    return writer->inserts.options.merge_mode != MERGE_MODE_APPEND;
}

static void flush(Writer *writer, Relation rel)
{
    bool numbers = is_numbered(writer) && writer->inserts.buffer->rows > 0;

    if (numbers)
        row_seqno_begin_write(rel);
    insert_buffer_flush(&writer->inserts, rel);
    if (numbers)
        row_seqno_end_write(rel);
    recount(writer);
}

static void finish(Writer *writer)
{
    if (writer->inserts.buffer->rows > 0 || insert_buffer_is_building(&writer->inserts)) {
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

        if (writer->inserts.cid >= cid)
            finish(writer);
    }
}

static bool table_is_open(Oid relid)
{
    Relation rel = RelationIdGetRelation(relid);
    bool open = rel != NULL && rel->rd_refcnt > 1;

    if (rel != NULL)
        RelationClose(rel);
    return open;
}

void writer_flush_abandoned(void)
{
    dlist_mutable_iter iter;

    dlist_foreach_modify (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (!table_is_open(writer->relid))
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

    if (writer && (!IsMVCCSnapshot(snapshot) || writer->inserts.cid < snapshot->curcid))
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
    if (writer && writer->inserts.xid == xid && writer->inserts.cid == cid &&
        (writer->tids_wanted || !tids_wanted))
        return writer;
    if (writer)
        writer_flush(rel);

    writer = MemoryContextAllocZero(TopTransactionContext, sizeof(Writer));
    writer->relid = RelationGetRelid(rel);
    writer->subxact = GetCurrentSubTransactionId();
    writer->tids_wanted = tids_wanted;
    insert_buffer_init(&writer->inserts, rel, cid, (options & TABLE_INSERT_FROZEN) != 0);
    written_tables_add(rel);
    dlist_push_head(&writers, &writer->node);
    return writer;
}

static void add_to_buffer(Writer *writer, Relation rel, TupleTableSlot *slot)
{
    const int64 hidden[HIDDEN_COLUMNS] = {[HIDDEN_SEQUENCE] = (int64)writer->sequence};

    slot_getallattrs(slot);
    if (is_numbered(writer))
        merge_rules_check_row(rel, &writer->inserts.options, slot);
    column_buffer_add(writer->inserts.buffer, slot->tts_values, slot->tts_isnull, hidden);
}

/* An emptied buffer keeps its arrays, which count against no budget. */
static void flush_and_shrink(Writer *writer, Relation rel)
{
    flush(writer, rel);
    insert_buffer_shrink(&writer->inserts, rel);
}

/* Memory is shared by all the partitions of a load; the fullest gives its share back. */
static void relieve_memory(void)
{
    Writer *fullest = NULL;
    dlist_iter iter;

    dlist_foreach (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (fullest == NULL || writer->counted > fullest->counted)
            fullest = writer;
    }
    if (fullest == NULL)
        return;

    Relation rel = relation_open(fullest->relid, NoLock);

    flush_and_shrink(fullest, rel);
    relation_close(rel, NoLock);
}

/* Follows each row that stays in the buffer. */
static void flush_if_full(Writer *writer, Relation rel)
{
    recount(writer);

    bool alone = writer->counted == buffered_bytes;

    if (column_buffer_is_full(writer->inserts.buffer, &writer->inserts.options)) {
        writer->inserts.bulk = true;
        if (alone)
            flush(writer, rel);
        else
            flush_and_shrink(writer, rel);
    } else if (!alone && buffered_bytes >=
                             Max((Size)maintenance_work_mem * 512, column_buffer_byte_limit())) {
        relieve_memory();
    }
}

static RowId insert_in_tail(Writer *writer, Relation rel, TupleTableSlot *slot, uint32 token)
{
    /* Rows keep their order, and this one passes through the buffer to be detoasted. */
    flush(writer, rel);
    add_to_buffer(writer, rel, slot);
    if (is_numbered(writer))
        row_seqno_begin_write(rel);

    RowId id = insert_buffer_flush_row(&writer->inserts, rel, token);

    if (is_numbered(writer))
        row_seqno_end_write(rel);
    return id;
}

static void become_bulk(Writer *writer, Relation rel)
{
    writer->tail_only = others_read_uncommitted_rows(rel);
    writer->inserts.bulk = !writer->tail_only;
}

/* Gives a row its address. It is stored if that is in the tail, and must be buffered otherwise. */
static RowId place(Writer *writer, Relation rel, TupleTableSlot *slot)
{
    if (!writer->inserts.bulk && !writer->tail_only && writer->tail_rows >= BULK_ROWS)
        become_bulk(writer, rel);
    if (!writer->inserts.bulk) {
        writer->tail_rows += !writer->tail_only;
        return insert_in_tail(writer, rel, slot, 0);
    }
    return insert_buffer_next_address(&writer->inserts, rel);
}

static void name_row(TupleTableSlot *slot, Relation rel, RowId id)
{
    slot->tts_tableOid = RelationGetRelid(rel);
    if (id == NO_ROW)
        ItemPointerSetInvalid(&slot->tts_tid);
    else
        row_to_tid(id, &slot->tts_tid);
}

static inline void insert_row(Writer *writer, Relation rel, TupleTableSlot *slot, uint64 sequence)
{
    writer->sequence = sequence;

    RowId id = writer->tids_wanted ? place(writer, rel, slot) : NO_ROW;

    if (writer->inserts.bulk || !writer->tids_wanted) {
        add_to_buffer(writer, rel, slot);
        flush_if_full(writer, rel);
    }
    name_row(slot, rel, id);
}

void writer_insert(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options)
{
    Writer *writer = get_writer(rel, cid, options, false);

    if (writer->tids_wanted && count >= BULK_BATCH && !writer->inserts.bulk && !writer->tail_only)
        become_bulk(writer, rel);
    for (int i = 0; i < count; i++)
        insert_row(writer, rel, slots[i], 0);
}

void writer_insert_numbered(Relation rel, TupleTableSlot *slot, CommandId cid, uint64 sequence)
{
    insert_row(get_writer(rel, cid, 0, false), rel, slot, sequence);
}

void writer_insert_change(Relation rel, const Datum *values, const bool *nulls, CommandId cid,
                          uint64 sequence, int64 marker)
{
    Writer *writer = get_writer(rel, cid, 0, false);
    const int64 hidden[HIDDEN_COLUMNS] = {
        [HIDDEN_SEQUENCE] = (int64)sequence, [HIDDEN_MARKER] = marker};

    /* The tail has no room for the signs that a fold has summed. */
    writer->inserts.bulk |= marker != 0 && marker != MARKER_RESET;
    column_buffer_add(writer->inserts.buffer, values, nulls, hidden);
    flush_if_full(writer, rel);
}

void writer_insert_speculative(Relation rel, TupleTableSlot *slot, CommandId cid, uint32 token)
{
    Writer *writer = get_writer(rel, cid, 0, true);

    /* An upsert's updates would otherwise end a segment at each of its inserts. */
    writer->inserts.bulk = false;
    writer->tail_only = true;
    name_row(slot, rel, insert_in_tail(writer, rel, slot, token));
}

RowId writer_place(Relation rel, TupleTableSlot *slot, CommandId cid, uint64 sequence)
{
    Writer *writer = get_writer(rel, cid, 0, true);

    writer->sequence = sequence;
    return place(writer, rel, slot);
}

void writer_settle(Relation rel, TupleTableSlot *slot, RowId id, bool keep)
{
    Writer *writer = find_writer(RelationGetRelid(rel));

    if (!keep) {
        if (!writer->inserts.bulk)
            tail_resolve(rel, id, false);
        return;
    }
    if (writer->inserts.bulk) {
        add_to_buffer(writer, rel, slot);
        flush_if_full(writer, rel);
    }
    name_row(slot, rel, id);
}

bool writer_fetch(Relation rel, RowId id, Datum *values, bool *nulls)
{
    const Writer *writer = find_writer(RelationGetRelid(rel));

    if (writer == NULL || !insert_buffer_is_building(&writer->inserts) ||
        writer->inserts.entry.slot != row_slot(id) ||
        (int)row_position(id) >= writer->inserts.buffer->rows)
        return false;
    column_buffer_get(writer->inserts.buffer, (int)row_position(id), values, nulls);
    return true;
}

void writer_before_start(const QueryDesc *query)
{
    const PlannedStmt *statement = query->plannedstmt;

    /* Parallel workers cannot see into this backend's memory. */
    if (statement->parallelModeNeeded && !IsInParallelMode())
        finish_from(FirstCommandId);
    if (statement->hasReturning || statement->hasModifyingCTE)
        returning_below = GetCurrentCommandId(false) + 1;
}

void writer_begin_command(CommandId cid)
{
    row_seqno_begin_command(cid);
}

void writer_end_command(CommandId cid)
{
    finish_from(cid);
    row_seqno_end_command(cid);
}

void writer_at_xact(XactEvent event)
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        finish_from(FirstCommandId);
        return;
    }
    dlist_init(&writers);
    buffered_bytes = 0;
    returning_below = FirstCommandId;
}

void writer_at_subxact(SubXactEvent event, SubTransactionId subxact)
{
    dlist_mutable_iter iter;

    dlist_foreach_modify (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (writer->subxact < subxact)
            continue;
        if (event == SUBXACT_EVENT_ABORT_SUB)
            discard(writer);
        else if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
            finish(writer); /* the parent's xid is an earlier one: see insert_buffer_flush() */
    }
}
