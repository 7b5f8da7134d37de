/* Keeps the list of open writers, and writes out the rows that wait in their buffers. */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "storage/relation/citus_catalog.h"
#include "table/read/expression_column.h"
#include "table/read/serial_query.h"
#include "table/write/row_seqno.h"
#include "table/write/writer_flush.h"

typedef struct WriterOfTable {
    Oid relid;
    Writer *writer;
} WriterOfTable;

static dlist_head writers = DLIST_STATIC_INIT(writers);
static HTAB *by_table; /* the same, for a load that goes from partition to partition */
static Size buffered_bytes;

/* Commands below this one may return the TIDs of the rows that they insert. */
static CommandId returning_below;

Writer *writer_find(Oid relid)
{
    if (dlist_is_empty(&writers))
        return NULL;

    Writer *newest = dlist_head_element(Writer, node, &writers);

    if (newest->relid == relid)
        return newest;

    const WriterOfTable *found = hash_search(by_table, &relid, HASH_FIND, NULL);

    if (found == NULL)
        return NULL;
    dlist_move_head(&writers, &found->writer->node);
    return found->writer;
}

static void enlist(Writer *writer)
{
    HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(WriterOfTable)};

    if (by_table == NULL)
        by_table = hash_create("append_delta writers", 16, &control, HASH_ELEM | HASH_BLOBS);
    ((WriterOfTable *)hash_search(by_table, &writer->relid, HASH_ENTER, NULL))->writer = writer;
    dlist_push_head(&writers, &writer->node);
}

static void discard(Writer *writer)
{
    buffered_bytes -= writer->counted;
    dlist_delete(&writer->node);
    hash_search(by_table, &writer->relid, HASH_REMOVE, NULL);
    column_buffer_destroy(writer->inserts.buffer);
    pfree(writer);
}

static void recount(Writer *writer)
{
    buffered_bytes += writer->inserts.buffer->bytes - writer->counted;
    writer->counted = writer->inserts.buffer->bytes;
}

void writer_flush_buffer(Writer *writer, Relation rel)
{
    bool numbers = writer_is_numbered(writer) && writer->inserts.buffer->rows > 0;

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
            writer_flush_buffer(writer, rel);
            relation_close(rel, NoLock);
        }
    }
    discard(writer);
}

typedef bool (*WriterTest)(const Writer *writer, uint32 bound);

static Writer *first_writer(WriterTest test, uint32 bound)
{
    dlist_iter iter;

    dlist_foreach (iter, &writers) {
        Writer *writer = dlist_container(Writer, node, iter.cur);

        if (test(writer, bound))
            return writer;
    }
    return NULL;
}

/*
 * A flush computes the expressions of the table's options. Their functions may run queries, which
 * reorder the list and close other writers, so the search starts over each time.
 */
static void finish_all(WriterTest test, uint32 bound)
{
    for (Writer *writer; (writer = first_writer(test, bound)) != NULL;)
        finish(writer);
}

static bool is_of_command_from(const Writer *writer, CommandId cid)
{
    return writer->inserts.cid >= cid;
}

static bool is_of_subxact_from(const Writer *writer, SubTransactionId subxact)
{
    return writer->subxact >= subxact;
}

static bool is_abandoned(const Writer *writer, uint32 unused)
{
    Relation rel = RelationIdGetRelation(writer->relid);
    bool is_open = rel != NULL && rel->rd_refcnt > 1;

    if (rel != NULL)
        RelationClose(rel);
    return !is_open;
}

void writer_flush_abandoned(void)
{
    finish_all(is_abandoned, 0);
}

void writer_flush(Relation rel)
{
    Writer *writer = writer_find(RelationGetRelid(rel));

    if (writer) {
        writer_flush_buffer(writer, rel);
        discard(writer);
    }
}

void writer_flush_visible(Relation rel, Snapshot snapshot)
{
    Writer *writer = writer_find(RelationGetRelid(rel));

    expression_column_check_read(rel);
    if (writer == NULL || (IsMVCCSnapshot(snapshot) && writer->inserts.cid >= snapshot->curcid))
        return;
    writer_flush_buffer(writer, rel);

    /* The load whose flush has run this query may be in the middle of using the writer. */
    if (!expression_column_is_computing())
        discard(writer);
}

Writer *writer_open(Relation rel, CommandId cid, int options, bool tids_wanted)
{
    TransactionId xid = GetCurrentTransactionId();
    Writer *writer = writer_find(RelationGetRelid(rel));

    tids_wanted = tids_wanted || rel->rd_rel->relhasindex || rel->trigdesc || cid < returning_below;
    if (writer && writer->inserts.xid == xid && writer->inserts.cid == cid &&
        (writer->tids_wanted || !tids_wanted))
        return writer;
    if (writer)
        writer_flush(rel);
    citus_refuse_shell(RelationGetRelid(rel), "store rows outside the shards of",
                       "Use INSERT or COPY, or distribute the table once it is loaded.");

    writer = MemoryContextAllocZero(TopTransactionContext, sizeof(Writer));
    writer->relid = RelationGetRelid(rel);
    writer->subxact = GetCurrentSubTransactionId();
    writer->tids_wanted = tids_wanted;
    insert_buffer_init(&writer->inserts, rel, cid, (options & TABLE_INSERT_FROZEN) != 0);
    writer->written = written_tables_add(rel);
    enlist(writer);
    return writer;
}

/* An emptied buffer keeps its arrays, which count against no budget. */
static void flush_and_shrink(Writer *writer, Relation rel)
{
    writer_flush_buffer(writer, rel);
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

void writer_flush_if_full(Writer *writer, Relation rel)
{
    recount(writer);

    bool alone = writer->counted == buffered_bytes;

    if (column_buffer_is_full(writer->inserts.buffer, &writer->inserts.options)) {
        writer->inserts.bulk = true;
        if (alone)
            writer_flush_buffer(writer, rel);
        else
            flush_and_shrink(writer, rel);
    } else if (!alone && buffered_bytes >=
                             Max((Size)maintenance_work_mem * 512, column_buffer_byte_limit())) {
        relieve_memory();
    }
}

void writer_before_start(QueryDesc *query)
{
    const PlannedStmt *statement = query->plannedstmt;

    /*
     * Parallel workers cannot see into this backend's memory, so every buffer is written out first.
     * That is impossible for a query that runs while one is being written.
     */
    if (expression_column_is_computing())
        serial_query_require(query);
    else if (statement->parallelModeNeeded && !IsInParallelMode())
        finish_all(is_of_command_from, FirstCommandId);
    if (statement->hasReturning || statement->hasModifyingCTE)
        returning_below = GetCurrentCommandId(false) + 1;
}

void writer_begin_command(const QueryDesc *query)
{
    row_seqno_begin_command(query->estate->es_output_cid,
                            query->operation != CMD_INSERT || query->plannedstmt->hasModifyingCTE);
}

void writer_flush_command(CommandId cid)
{
    finish_all(is_of_command_from, cid);
}

void writer_end_command(CommandId cid)
{
    writer_flush_command(cid);
    row_seqno_end_command(cid);
}

void writer_at_xact(XactEvent event)
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        finish_all(is_of_command_from, FirstCommandId);
        return;
    }
    while (!dlist_is_empty(&writers))
        hash_search(by_table, &dlist_container(Writer, node, dlist_pop_head_node(&writers))->relid,
                    HASH_REMOVE, NULL);
    buffered_bytes = 0;
    returning_below = FirstCommandId;
}

void writer_at_subxact(SubXactEvent event, SubTransactionId subxact)
{
    /* The rows cannot wait for the parent, whose xid is lower: see insert_buffer_flush(). */
    if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
        finish_all(is_of_subxact_from, subxact);
    if (event == SUBXACT_EVENT_ABORT_SUB)
        for (Writer *writer; (writer = first_writer(is_of_subxact_from, subxact)) != NULL;)
            discard(writer);
}
