/* Writes a command's buffered rows to the tail, or as a segment. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/segment/tail.h"
#include "storage/relation/am_identity.h"
#include "table/write/row_seqno.h"
#include "table/write/insert_buffer.h"

/* Fewer than BULK_ROWS are worth a segment if they take this much. */
#define BULK_BYTES ((Size)1024 * 1024)

#define TAIL_BATCH 64

static ColumnBuffer *create_buffer(const InsertBuffer *spool, Relation rel)
{
    return column_buffer_create(TopTransactionContext, RelationGetDescr(rel),
                                spool->options.merge_mode == MERGE_MODE_APPEND ? 0
                                                                               : HIDDEN_COLUMNS);
}

/* The rows of a table that ALTER TABLE rewrites must not get each other's TIDs. */
static void succeed_original(Relation transient)
{
    Relation original = relation_open(transient->rd_rel->relrewrite, NoLock);

    if (relation_is_append_delta(original))
        directory_succeed(original, transient);
    relation_close(original, NoLock);
}

void insert_buffer_init(InsertBuffer *spool, Relation rel, CommandId cid, bool frozen)
{
    if (OidIsValid(rel->rd_rel->relrewrite))
        succeed_original(rel);
    *spool = (InsertBuffer){.xid = GetCurrentTransactionId(), .cid = cid, .frozen = frozen};
    options_get(rel, &spool->options);
    spool->buffer = create_buffer(spool, rel);
}

void insert_buffer_shrink(InsertBuffer *spool, Relation rel)
{
    ColumnBuffer *emptied = spool->buffer;

    spool->buffer = create_buffer(spool, rel);
    column_buffer_destroy(emptied);
}

/* Under a merge mode, rows get their sequence numbers when they leave the buffer. */
static void number_rows(const InsertBuffer *spool, Relation rel)
{
    const ColumnBuffer *buffer = spool->buffer;

    if (buffer->hidden == 0)
        return;

    Datum *numbers = buffer->columns[buffer->width + HIDDEN_SEQUENCE].values;
    int count = 0;

    for (int row = 0; row < buffer->rows; row++)
        count += numbers[row] == 0;

    uint64 next = count > 0 ? row_seqno_take(rel, spool->cid, count) : 0;

    for (int row = 0; row < buffer->rows; row++)
        if (numbers[row] == 0)
            numbers[row] = next++;
}

static TailRow tail_header(const InsertBuffer *spool, int row)
{
    TailRow header = {.xmin = spool->xid, .cmin = spool->cid};

    if (spool->frozen)
        tail_row_freeze(&header);
    if (spool->buffer->hidden > 0) {
        header.sequence = column_buffer_hidden(spool->buffer, row, HIDDEN_SEQUENCE);
        header.marker = (uint16)column_buffer_hidden(spool->buffer, row, HIDDEN_MARKER);
    }
    return header;
}

static void flush_to_tail(InsertBuffer *spool, Relation rel)
{
    const ColumnBuffer *buffer = spool->buffer;
    Datum *values = palloc(buffer->width * sizeof(Datum));
    bool *nulls = palloc(buffer->width * sizeof(bool));
    TailInsert batch[TAIL_BATCH];

    while (spool->rows_saved < buffer->rows) {
        int count = Min(TAIL_BATCH, buffer->rows - spool->rows_saved);

        for (int i = 0; i < count; i++) {
            column_buffer_get(buffer, spool->rows_saved + i, values, nulls);
            batch[i].header = tail_header(spool, spool->rows_saved + i);
            batch[i].tuple = compat_form_minimal_tuple(RelationGetDescr(rel), values, nulls);
        }
        for (int done = 0; done < count;) {
            int added = tail_append(rel, batch + done, count - done);

            done += added;
            spool->rows_saved += added;
        }
        for (int i = 0; i < count; i++)
            pfree(batch[i].tuple);
    }
    pfree(values);
    pfree(nulls);
}

/* Logs the entry before any of its TIDs is handed out. */
static void start_segment(InsertBuffer *spool, Relation rel)
{
    Entry entry = {
        .kind = ENTRY_SEGMENT, .state = ENTRY_BUILDING, .xmin = spool->xid, .cmin = spool->cid};

    /* Later small writes must not land in a slot that arrived earlier. */
    if (spool->options.key_count == 0)
        tail_seal(rel);
    directory_add(rel, &entry);
    spool->entry = entry;
}

RowId insert_buffer_next_address(InsertBuffer *spool, Relation rel)
{
    if (!insert_buffer_is_building(spool))
        start_segment(spool, rel);
    return row_id(spool->entry.slot, spool->buffer->rows);
}

/* No row took the address that was handed out. The entry is reclaimed like one that rolled back. */
static void abandon_segment(InsertBuffer *spool, Relation rel)
{
    EntryEdit edit;

    directory_edit(rel, spool->entry.slot, &edit)->xmin = InvalidTransactionId;
    directory_save(&edit);
    spool->entry.kind = ENTRY_FREE;
}

static void flush_to_segment(InsertBuffer *spool, Relation rel)
{
    if (!insert_buffer_is_building(spool))
        start_segment(spool, rel);

    SegmentRows rows = column_buffer_rows(spool->buffer, RelationGetDescr(rel));
    Entry entry = spool->entry;

    rows.hidden[HIDDEN_XMIN].values = NULL;
    if (spool->frozen)
        entry_freeze(&entry);
    segment_writer_write(rel, &spool->options, &rows, &entry);
    spool->entry.kind = ENTRY_FREE;
}

static bool is_worth_a_segment(const InsertBuffer *spool)
{
    const ColumnBuffer *buffer = spool->buffer;

    return spool->rows_saved == 0 &&
           (spool->bulk || buffer->rows >= BULK_ROWS || buffer->bytes >= BULK_BYTES);
}

/* A reader locks and then reads, so a writer must write and then look for locks. */
static void check_serializable(Relation rel)
{
    CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
}

void insert_buffer_flush(InsertBuffer *spool, Relation rel)
{
    if (spool->buffer->rows == 0) {
        if (insert_buffer_is_building(spool))
            abandon_segment(spool, rel);
        return;
    }

    /*
     * Recovery learns which xids were used from the headers of WAL records. Those must carry the
     * rows' xid or a later one, or a crash would give it, and the rows, to another transaction.
     */
    if (!IsInParallelMode())
        GetCurrentTransactionId();
    number_rows(spool, rel);
    if (insert_buffer_is_building(spool) || is_worth_a_segment(spool))
        flush_to_segment(spool, rel);
    else
        flush_to_tail(spool, rel);
    column_buffer_clear(spool->buffer);
    spool->rows_saved = 0;
    check_serializable(rel);
}

RowId insert_buffer_flush_row(InsertBuffer *spool, Relation rel, uint32 token)
{
    TupleDesc desc = RelationGetDescr(rel);
    Datum *values = palloc(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts * sizeof(bool));
    TailInsert row;

    Assert(spool->buffer->rows == 1);
    number_rows(spool, rel);
    column_buffer_get(spool->buffer, 0, values, nulls);
    row.header = tail_header(spool, 0);
    if (token != 0)
        row.header.token = token;
    row.tuple = compat_form_minimal_tuple(desc, values, nulls);
    column_buffer_clear(spool->buffer);

    tail_append(rel, &row, 1);
    pfree(row.tuple);
    pfree(values);
    pfree(nulls);
    check_serializable(rel);
    return row.id;
}
