/*
 * Lists an index with scans, which write nothing and so run on a standby too. Each index tuple
 * becomes its row's address and a digest of its key; these are sorted, and merged with the same
 * for the table's rows. Only btree and hash tell their keys: for others the digest is 0.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/hash.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "table/vacuum/index_verify.h"
#include "table/dml/index_insert.h"

/* A fingerprint is an int64: an address, which takes at most 40 bits, above a digest. */
#define DIGEST_BITS 23

typedef struct IndexCheck {
    Relation rel;
    Relation index;
    Snapshot snapshot;
    EntrySnapshot visible; /* in the order of slots, and so of addresses */
    EntryReader *reader;
    IndexInsertState row_keys;
    MemoryContext scratch; /* for one key */
    Tuplesortstate *fingerprints;
    int64 indexed; /* the lowest of them that no row has passed yet */
    MissingRowsReport report;
    void *arg;

    Tuplesortstate *probes; /* of a hash index: hash codes with their keys */
    TupleTableSlot *probe;

    RowId first_missing; /* in the current entry */
    uint32 missing;
} IndexCheck;

static int64 fingerprint(RowId id, uint32 digest)
{
    return (int64)(id << DIGEST_BITS | (digest & ((1U << DIGEST_BITS) - 1)));
}

static uint32 digest_key(IndexCheck *check, const Datum *values, const bool *nulls)
{
    Relation index = check->index;
    MemoryContext old = MemoryContextSwitchTo(check->scratch);
    uint32 digest = 0;

    if (index->rd_rel->relam == BTREE_AM_OID)
        digest = index_insert_digest(RelationGetDescr(index),
                                     IndexRelationGetNumberOfAttributes(index), values, nulls);
    else if (index->rd_rel->relam == HASH_AM_OID)
        digest = DatumGetUInt32(FunctionCall1Coll(index_getprocinfo(index, 1, HASHSTANDARD_PROC),
                                                  index->rd_indcollation[0], values[0]));
    MemoryContextSwitchTo(old);
    MemoryContextReset(check->scratch);
    return digest;
}

static void add_fingerprint(IndexCheck *check, ItemPointer tid, uint32 digest)
{
    CHECK_FOR_INTERRUPTS();
    tuplesort_putdatum(check->fingerprints, Int64GetDatum(fingerprint(row_from_tid(tid), digest)),
                       false);
}

/* Takes a row that belongs in the index. Its key is in `row_keys`. */
typedef void (*RowVisitor)(IndexCheck *check, RowId id, uint32 digest);

static void visit_rows(IndexCheck *check, const Entry *entry, RowVisitor visit)
{
    IndexInsertState *row_keys = &check->row_keys;
    bool holds_nulls = check->index->rd_rel->relam != HASH_AM_OID;

    entry_reader_open(check->reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(check->reader); vector++) {
        Selection rows = entry_reader_seek(check->reader, vector);

        for (int i = 0; i < rows.count; i++) {
            int row = selection_row(&rows, i);

            if (index_insert_form(row_keys, check->reader, row) &&
                (holds_nulls || !row_keys->nulls[0]))
                visit(check, entry_reader_row_id(check->reader, row),
                      digest_key(check, row_keys->values, row_keys->nulls));
        }
    }
}

static void list_by_scan(IndexCheck *check)
{
    IndexScanDesc scan = compat_index_begin(check->rel, check->index, check->snapshot, 0);
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    ItemPointer tid;

    scan->xs_want_itup = check->index->rd_rel->relam == BTREE_AM_OID;
    index_rescan(scan, NULL, 0, NULL, 0);
    while ((tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL) {
        if (scan->xs_want_itup)
            index_deform_tuple(scan->xs_itup, scan->xs_itupdesc, values, nulls);
        add_fingerprint(check, tid, scan->xs_want_itup ? digest_key(check, values, nulls) : 0);
    }
    index_endscan(scan);
}

/* Where the bitmap outgrows its memory, all rows of a block count as indexed. */
static void list_by_bitmap(IndexCheck *check)
{
    IndexScanDesc scan = compat_bitmap_index_begin(check->index, check->snapshot, 0);
    TIDBitmap *bitmap = tbm_create(maintenance_work_mem * 512L, NULL);
    OffsetNumber offsets[MaxHeapTuplesPerPage];
    TBMIterateResult room;

    index_rescan(scan, NULL, 0, NULL, 0);
    index_getbitmap(scan, bitmap);
    index_endscan(scan);

    CompatBitmapIterator *blocks = compat_bitmap_begin(bitmap);

    for (TBMIterateResult *page; (page = compat_bitmap_next(blocks, &room)) != NULL;) {
        int count = compat_bitmap_offsets(page, offsets);

        for (int i = 0; i < (count < 0 ? ROWS_PER_BLOCK : count); i++) {
            ItemPointerData tid;

            ItemPointerSet(&tid, page->blockno, count < 0 ? i + 1 : offsets[i]);
            add_fingerprint(check, &tid, 0);
        }
    }
    compat_bitmap_end(blocks);
    tbm_free(bitmap);
}

static void add_probe(IndexCheck *check, RowId id, uint32 digest)
{
    TupleTableSlot *probe = ExecClearTuple(check->probe);

    probe->tts_values[0] = UInt32GetDatum(digest);
    probe->tts_values[1] = check->row_keys.values[0];
    probe->tts_isnull[0] = probe->tts_isnull[1] = false;
    tuplesort_puttupleslot(check->probes, ExecStoreVirtualTuple(probe));
}

static void sort_probes(IndexCheck *check)
{
    TupleDesc desc = CreateTemplateTupleDesc(2);
    AttrNumber sort_column = 1;
    Oid less = Int4LessOperator;
    Oid collation = InvalidOid;
    bool nulls_first = false;

    TupleDescInitEntry(desc, 1, NULL, INT4OID, -1, 0);
    TupleDescInitEntry(desc, 2, NULL, index_insert_type(&check->row_keys, 0), -1, 0);
    check->probe = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
    check->probes = tuplesort_begin_heap(desc, 1, &sort_column, &less, &collation, &nulls_first,
                                         maintenance_work_mem / 2, NULL, TUPLESORT_NONE);
    for (int i = 0; i < check->visible.count; i++)
        visit_rows(check, &check->visible.entries[i], add_probe);
    tuplesort_performsort(check->probes);
}

/* A hash index cannot be scanned whole. It is searched once for each hash code that rows have. */
static void list_by_probes(IndexCheck *check)
{
    Relation index = check->index;
    Oid type = index->rd_opcintype[0];
    Oid equal =
        get_opcode(get_opfamily_member(index->rd_opfamily[0], type, type, HTEqualStrategyNumber));
    IndexScanDesc scan = compat_index_begin(check->rel, index, check->snapshot, 1);
    int64 last = -1;
    ScanKeyData key;
    ItemPointer tid;

    ScanKeyEntryInitialize(&key, 0, 1, HTEqualStrategyNumber, type, index->rd_indcollation[0],
                           equal, (Datum)0);
    sort_probes(check);
    while (tuplesort_gettupleslot(check->probes, true, false, check->probe, NULL)) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(check->probe);
        if (last == DatumGetUInt32(check->probe->tts_values[0]))
            continue;
        last = DatumGetUInt32(check->probe->tts_values[0]);
        key.sk_argument = check->probe->tts_values[1];
        index_rescan(scan, &key, 1, NULL, 0);
        while ((tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL)
            add_fingerprint(check, tid, (uint32)last);
    }
    index_endscan(scan);
    ExecDropSingleTupleTableSlot(check->probe);
    tuplesort_end(check->probes);
}

typedef void (*IndexLister)(IndexCheck *check);

/* A method whose keys are optional must return every row to a bitmap scan that has none. */
static IndexLister choose_lister(Relation index)
{
    switch (index->rd_rel->relam) {
    case BTREE_AM_OID:
    case GIST_AM_OID:
    case SPGIST_AM_OID:
        return list_by_scan;
    case HASH_AM_OID:
        return list_by_probes;
    default:
        return index->rd_indam->amoptionalkey && index->rd_indam->amgetbitmap != NULL
                   ? list_by_bitmap
                   : NULL;
    }
}

static bool is_usable(Relation index)
{
    return index->rd_index->indisvalid &&
           (!index->rd_index->indcheckxmin ||
            TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
                                  TransactionXmin));
}

static void look_up_row(IndexCheck *check, RowId id, uint32 digest)
{
    int64 wanted = fingerprint(id, digest);

    while (check->indexed < wanted) {
        Datum value;
        bool is_null;

        check->indexed = compat_sort_next_datum(check->fingerprints, &value, &is_null)
                             ? DatumGetInt64(value)
                             : PG_INT64_MAX;
    }
    if (check->indexed != wanted && check->missing++ == 0)
        check->first_missing = id;
}

static void look_up_rows(IndexCheck *check)
{
    tuplesort_performsort(check->fingerprints);
    check->indexed = -1;
    for (int i = 0; i < check->visible.count; i++) {
        const Entry *entry = &check->visible.entries[i];

        check->missing = 0;
        visit_rows(check, entry, look_up_row);
        if (check->missing > 0)
            check->report(check->index, entry, check->first_missing, check->missing, check->arg);
    }
}

void index_verify_run(Relation rel, Relation index, Snapshot snapshot, const EntrySnapshot *visible,
                      MissingRowsReport report, void *arg)
{
    IndexLister list = choose_lister(index);
    IndexCheck check = {
        .rel = rel, .index = index, .snapshot = snapshot, .report = report, .arg = arg};
    Size bytes = visible->count * sizeof(Entry);

    if (list == NULL || !is_usable(index) || visible->count == 0)
        return;
    check.visible.count = visible->count;
    check.visible.entries =
        memcpy(palloc_extended(bytes, MCXT_ALLOC_HUGE), visible->entries, bytes);
    qsort(check.visible.entries, check.visible.count, sizeof(Entry), directory_compare_slots);
    check.scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta key", ALLOCSET_DEFAULT_SIZES);
    check.reader = entry_reader_create(rel, snapshot);
    check.fingerprints = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false,
                                               maintenance_work_mem / 2, NULL, TUPLESORT_NONE);
    index_insert_begin(&check.row_keys, rel, index_insert_describe(index));

    list(&check);
    look_up_rows(&check);

    index_insert_end(&check.row_keys);
    tuplesort_end(check.fingerprints);
    entry_reader_destroy(check.reader);
    MemoryContextDelete(check.scratch);
    pfree(check.visible.entries);
}
