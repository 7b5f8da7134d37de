/* Computes index values from vectors, for index builds and for moves. */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/itup.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "table/dml/gin_batch.h"
#include "table/dml/index_insert.h"
#include "table/dml/tuple_slot.h"

/* Core's sort cannot poll, so it gets no more memory than it sorts in a few dozen milliseconds. */
#define MOST_SORT_KB 8192

#define SORTED_ROWS_PER_POLL 128

static Node *stored_tree(Relation index, AttrNumber column)
{
    bool is_null;
    Datum tree = SysCacheGetAttr(INDEXRELID, index->rd_indextuple, column, &is_null);

    return is_null ? NULL : stringToNode(TextDatumGetCString(tree));
}

IndexInfo *index_insert_describe(Relation index)
{
    IndexInfo *info = BuildDummyIndexInfo(index);

    info->ii_Expressions = (List *)stored_tree(index, Anum_pg_index_indexprs);
    info->ii_Predicate = make_ands_implicit((Expr *)stored_tree(index, Anum_pg_index_indpred));
    if (index->rd_index->indisexclusion)
        RelationGetExclusionInfo(index, &info->ii_ExclusionOps, &info->ii_ExclusionProcs,
                                 &info->ii_ExclusionStrats);
    return info;
}

static Bitmapset *columns_read(const IndexInfo *info)
{
    Bitmapset *mentioned = NULL;
    Bitmapset *columns = bms_make_singleton(0); /* so that the set is never NULL */

    pull_varattnos((Node *)info->ii_Expressions, 1, &mentioned);
    pull_varattnos((Node *)info->ii_Predicate, 1, &mentioned);
    for (int bit = -1; (bit = bms_next_member(mentioned, bit)) >= 0;) {
        int attnum = bit + FirstLowInvalidHeapAttributeNumber;

        if (attnum == InvalidAttrNumber)
            return NULL;
        if (attnum > 0)
            columns = bms_add_member(columns, attnum);
    }
    for (int i = 0; i < info->ii_NumIndexAttrs; i++)
        columns = bms_add_member(columns, Max(info->ii_IndexAttrNumbers[i], 0));
    return columns;
}

void index_insert_begin(IndexInsertState *state, Relation rel, IndexInfo *info)
{
    state->info = info;
    state->estate = CreateExecutorState();
    state->predicate = ExecPrepareQual(info->ii_Predicate, state->estate);
    state->slot = MakeSingleTupleTableSlot(RelationGetDescr(rel), &row_slot_ops);
    state->columns = columns_read(info);
    GetPerTupleExprContext(state->estate)->ecxt_scantuple = state->slot;
}

bool index_insert_form(IndexInsertState *state, EntryReader *reader, int row)
{
    ExprContext *context = GetPerTupleExprContext(state->estate);

    ResetExprContext(context);
    entry_reader_store_row(reader, row, NULL, state->columns, state->slot);
    if (state->predicate && !ExecQual(state->predicate, context))
        return false;
    FormIndexDatum(state->info, state->slot, state->estate, state->values, state->nulls);
    return true;
}

Oid index_insert_type(const IndexInsertState *state, int column)
{
    const AttrNumber *sources = state->info->ii_IndexAttrNumbers;
    int expression = 0;

    if (sources[column] != InvalidAttrNumber)
        return TupleDescAttr(state->slot->tts_tupleDescriptor, sources[column] - 1)->atttypid;
    for (int i = 0; i < column; i++)
        expression += sources[i] == InvalidAttrNumber;
    return exprType(list_nth(state->info->ii_Expressions, expression));
}

uint32 index_insert_digest(TupleDesc desc, int count, const Datum *values, const bool *nulls)
{

    uint32 digest = 0;

    for (int i = 0; i < count; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(desc, i);
        uint32 hash = 0;

        if (!nulls[i] && column->attbyval)
            hash = hash_bytes((const unsigned char *)&values[i], column->attlen);
        else if (!nulls[i])
            hash = datum_image_hash(values[i], false, column->attlen);
        digest = hash_combine(digest, hash);
    }
    return digest;
}

void index_insert_end(IndexInsertState *state)
{
    ExecDropSingleTupleTableSlot(state->slot);
    FreeExecutorState(state->estate);

    /* These lived in the executor state. */
    state->info->ii_ExpressionsState = NIL;
    state->info->ii_PredicateState = NULL;
}

typedef struct Indexing {
    Relation rel;
    Relation index;
    IndexInsertState state;
    void (*poll)(void); /* set for a move, whose segments are indexed whole */
    Tuplesortstate *sort;
    GinBatch *gin;
} Indexing;

static void add_new_row(Indexing *indexing)
{
    IndexInsertState *state = &indexing->state;
    ItemPointer tid = &state->slot->tts_tid;

    index_insert(indexing->index, state->values, state->nulls, tid, indexing->rel,
                 state->info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, state->info);
    if (state->info->ii_ExclusionOps)
        check_exclusion_constraint(indexing->rel, indexing->index, state->info, tid, state->values,
                                   state->nulls, state->estate, false);
}

/*
 * A moved row was checked for uniqueness when it was inserted. It is passed as unchanged, which
 * makes a btree remove the dead entries of earlier moves before it splits a page.
 */
static void add_moved_row(Indexing *indexing, ItemPointer tid)
{
    IndexInsertState *state = &indexing->state;

    index_insert(indexing->index, state->values, state->nulls, tid, indexing->rel, UNIQUE_CHECK_NO,
                 true, state->info);
}

static void add_row(Indexing *indexing)
{
    IndexInsertState *state = &indexing->state;
    MemoryContext old = MemoryContextSwitchTo(GetPerTupleMemoryContext(state->estate));

    if (indexing->sort != NULL)
        tuplesort_putindextuplevalues(indexing->sort, indexing->index, &state->slot->tts_tid,
                                      state->values, state->nulls);
    else if (indexing->gin != NULL)
        gin_batch_add(indexing->gin, &state->slot->tts_tid, state->values, state->nulls);
    else if (indexing->poll != NULL)
        add_moved_row(indexing, &state->slot->tts_tid);
    else
        add_new_row(indexing);
    MemoryContextSwitchTo(old);
}

/*
 * Neighbouring entries pin the same pages again and again, so buffer hits are taken back out of the
 * cost that throttles the worker.
 */
static void add_sorted_rows(Indexing *indexing)
{
    IndexInsertState *state = &indexing->state;
    IndexTuple tuple;

    tuplesort_performsort(indexing->sort);
    for (uint64 done = 0; (tuple = tuplesort_getindextuple(indexing->sort, true)) != NULL; done++) {
        if (done % SORTED_ROWS_PER_POLL == 0)
            indexing->poll();

        MemoryContext old = MemoryContextSwitchTo(GetPerTupleMemoryContext(state->estate));
        int64 hits = pgBufferUsage.shared_blks_hit;

        index_deform_tuple(tuple, RelationGetDescr(indexing->index), state->values, state->nulls);
        add_moved_row(indexing, &tuple->t_tid);
        if (VacuumCostActive)
            VacuumCostBalance -= (int)(pgBufferUsage.shared_blks_hit - hits) * VacuumCostPageHit;
        MemoryContextSwitchTo(old);
        ResetPerTupleExprContext(state->estate);
    }
    tuplesort_end(indexing->sort);
}

static void add_to_index(Relation rel, Relation index, IndexInfo *info, const Entry *entries,
                         int count, void (*poll)(void))
{
    EntryReader *reader = entry_reader_create(rel, poll ? SnapshotAny : SnapshotSelf);
    Indexing indexing = {.rel = rel, .index = index, .poll = poll};
    int sort_kb = Min(maintenance_work_mem, MOST_SORT_KB);

    index_insert_begin(&indexing.state, rel, info);
    if (poll != NULL && index->rd_rel->relam == BTREE_AM_OID)
        indexing.sort =
            tuplesort_begin_index_btree(rel, index, false, false, sort_kb, NULL, TUPLESORT_NONE);
    if (poll != NULL && index->rd_rel->relam == GIN_AM_OID)
        indexing.gin = gin_batch_begin(index, (Size)sort_kb * 1024, poll);
    for (int entry = 0; entry < count; entry++) {
        entry_reader_open(reader, &entries[entry]);
        for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
            Selection rows = entry_reader_seek(reader, vector);

            if (poll)
                poll();
            for (int i = 0; i < rows.count; i++)
                if (index_insert_form(&indexing.state, reader, selection_row(&rows, i)))
                    add_row(&indexing);
        }
    }
    if (indexing.sort != NULL)
        add_sorted_rows(&indexing);
    if (indexing.gin != NULL)
        gin_batch_end(indexing.gin);
    compat_index_insert_cleanup(index, info);
    index_insert_end(&indexing.state);
    entry_reader_destroy(reader);
}

void index_insert_add_moved_rows(Relation rel, Relation index, IndexInfo *info,
                                 const Entry *entries, int count, void (*poll)(void))
{
    add_to_index(rel, index, info, entries, count, poll);
}

void index_insert_add_new_rows(Relation rel, const Entry *entries, int count)
{
    List *indexes = RelationGetIndexList(rel);
    ListCell *cell;

    foreach (cell, indexes) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

        if (index->rd_index->indisready)
            add_to_index(rel, index, index_insert_describe(index), entries, count, NULL);
        index_close(index, RowExclusiveLock);
    }
    list_free(indexes);
}
