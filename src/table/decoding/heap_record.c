/* Lays out heap's insert, multi-insert, update, delete and truncate records. */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/decoding/heap_record.h"

#define BATCH_TUPLES 1024

static struct {
    int count;
    Size used;
    char data[PG_UINT16_MAX];
} batch;

/* A record leaves out the fixed part of a tuple's header, but for three fields. */
static char *body_of(HeapTuple tuple)
{
    return (char *)tuple->t_data + SizeofHeapTupleHeader;
}

static int body_size(HeapTuple tuple)
{
    return (int)(tuple->t_len - SizeofHeapTupleHeader);
}

static xl_heap_header header_of(HeapTuple tuple)
{
    return (xl_heap_header){.t_infomask2 = tuple->t_data->t_infomask2,
                            .t_infomask = tuple->t_data->t_infomask,
                            .t_hoff = tuple->t_data->t_hoff};
}

static void begin_record(void *fixed, int size)
{
    /* Decoding files a change under the xid in its record. */
    (void)GetCurrentTransactionId();
    XLogBeginInsert();
    XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
    XLogRegisterData(fixed, size);
}

static void begin_change(Relation rel, void *fixed, int size)
{
    /* This is also a valid page of a free-space map, which a TOAST table may have. */
    static PGAlignedBlock empty;

    if (PageIsNew(empty.data))
        PageInit(empty.data, BLCKSZ, 0);
    begin_record(fixed, size);
    XLogRegisterBlock(0, compat_relation_locator(rel), FSM_FORKNUM, 0, empty.data,
                      REGBUF_FORCE_IMAGE | REGBUF_STANDARD | REGBUF_KEEP_DATA);
}

/* In these two, `header` must last until the record is inserted. */
static void register_new(HeapTuple tuple, xl_heap_header *header)
{
    Assert(tuple->t_len <= MAX_NEW_TUPLE_BYTES);
    *header = header_of(tuple);
    XLogRegisterBufData(0, (char *)header, SizeOfHeapHeader);
    XLogRegisterBufData(0, body_of(tuple), body_size(tuple));
}

static void register_old(HeapTuple tuple, xl_heap_header *header)
{
    if (tuple == NULL)
        return;
    *header = header_of(tuple);
    XLogRegisterData((char *)header, SizeOfHeapHeader);
    XLogRegisterData(body_of(tuple), body_size(tuple));
}

static bool identity_is_full(Relation rel)
{
    return rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
}

void heap_record_insert(Relation rel, HeapTuple tuple)
{
    xl_heap_insert record = {.offnum = FirstOffsetNumber, .flags = XLH_INSERT_CONTAINS_NEW_TUPLE};
    xl_heap_header header;

    if (IsToastRelation(rel))
        record.flags |= XLH_INSERT_ON_TOAST_RELATION;
    begin_change(rel, &record, SizeOfHeapInsert);
    register_new(tuple, &header);
    XLogInsert(RM_HEAP_ID, XLOG_HEAP_INSERT);
}

void heap_record_update(Relation rel, HeapTuple old, HeapTuple tuple)
{
    xl_heap_update record = {.old_offnum = FirstOffsetNumber,
                             .new_offnum = FirstOffsetNumber,
                             .flags = XLH_UPDATE_CONTAINS_NEW_TUPLE};
    xl_heap_header headers[2];

    if (old != NULL)
        record.flags |=
            identity_is_full(rel) ? XLH_UPDATE_CONTAINS_OLD_TUPLE : XLH_UPDATE_CONTAINS_OLD_KEY;
    begin_change(rel, &record, SizeOfHeapUpdate);
    register_old(old, &headers[0]);
    register_new(tuple, &headers[1]);
    XLogInsert(RM_HEAP_ID, XLOG_HEAP_UPDATE);
}

void heap_record_delete(Relation rel, HeapTuple old)
{
    xl_heap_delete record = {.offnum = FirstOffsetNumber};
    xl_heap_header header;

    if (old != NULL)
        record.flags =
            identity_is_full(rel) ? XLH_DELETE_CONTAINS_OLD_TUPLE : XLH_DELETE_CONTAINS_OLD_KEY;
    begin_change(rel, &record, SizeOfHeapDelete);
    register_old(old, &header);
    XLogInsert(RM_HEAP_ID, XLOG_HEAP_DELETE);
}

void heap_record_truncate(const List *relids)
{
    xl_heap_truncate record = {.dbId = MyDatabaseId, .nrelids = list_length(relids)};
    Oid *array = palloc(record.nrelids * sizeof(Oid));

    for (int i = 0; i < list_length(relids); i++)
        array[i] = list_nth_oid(relids, i);
    begin_record(&record, SizeOfHeapTruncate);
    XLogRegisterData((char *)array, (int)(record.nrelids * sizeof(Oid)));
    XLogInsert(RM_HEAP_ID, XLOG_HEAP_TRUNCATE);
    pfree(array);
}

void heap_record_start_batch(void)
{
    batch.count = 0;
    batch.used = 0;
}

void heap_record_add_to_batch(Relation rel, HeapTuple tuple)
{
    xl_multi_insert_tuple header = {.datalen = body_size(tuple),
                                    .t_infomask2 = tuple->t_data->t_infomask2,
                                    .t_infomask = tuple->t_data->t_infomask,
                                    .t_hoff = tuple->t_data->t_hoff};
    Size size = SizeOfMultiInsertTuple + header.datalen;

    Assert(tuple->t_len <= MAX_NEW_TUPLE_BYTES);
    if (batch.count == BATCH_TUPLES || SHORTALIGN(batch.used) + size > sizeof(batch.data))
        heap_record_flush_batch(rel);
    if (batch.used != SHORTALIGN(batch.used))
        batch.data[batch.used++] = 0;
    memcpy(batch.data + batch.used, &header, SizeOfMultiInsertTuple);
    memcpy(batch.data + batch.used + SizeOfMultiInsertTuple, body_of(tuple), header.datalen);
    batch.used += size;
    batch.count++;
}

void heap_record_flush_batch(Relation rel)
{
    /* Only programs that print records read these. */
    static OffsetNumber offsets[BATCH_TUPLES];
    xl_heap_multi_insert record;

    if (batch.count == 0)
        return;
    memset(&record, 0, sizeof(record));
    record.flags = XLH_INSERT_CONTAINS_NEW_TUPLE | XLH_INSERT_LAST_IN_MULTI;
    record.ntuples = batch.count;
    begin_change(rel, &record, SizeOfHeapMultiInsert);
    XLogRegisterData((char *)offsets, (int)(batch.count * sizeof(OffsetNumber)));
    XLogRegisterBufData(0, batch.data, (int)batch.used);
    XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT);
    heap_record_start_batch();
}
