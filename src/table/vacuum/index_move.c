/*
 * Heap computes a row's keys once, in the statement that writes it. A function that is declared
 * immutable can still depend on that statement's search_path or other settings, so computing them
 * again is safe only for plain columns and core's own functions.
 *
 * For other expressions, a move first tries whether the computed keys find the old entries. If that
 * is in doubt, an index that can return its keys is read whole and has its entries copied. One that
 * cannot gets computed keys, unless the search proves them wrong.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "storage/segment/forward_map.h"
#include "table/dml/index_insert.h"
#include "table/vacuum/index_key_check.h"
#include "storage/relation/subtransaction.h"
#include "table/vacuum/index_move.h"

/* Some immutable output functions obey extra_float_digits or bytea_output. */
static bool function_may_use_settings(Oid function, void *context)
{
    return function >= FirstNormalObjectId || get_func_rettype(function) == CSTRINGOID;
}

/* NOLINTNEXTLINE(misc-no-recursion): the walker checks the stack */
static bool may_use_settings(Node *node, void *context)
{
    return node != NULL && (IsA(node, CoerceToDomain) || IsA(node, XmlExpr) ||
                            check_functions_in_node(node, function_may_use_settings, NULL) ||
                            expression_tree_walker(node, may_use_settings, NULL));
}

static bool can_list_entries(Relation index)
{
    bool can = index->rd_indam->amgettuple != NULL && index->rd_indam->amoptionalkey;

    for (int column = 1; can && column <= IndexRelationGetNumberOfAttributes(index); column++)
        can = index_can_return(index, column);
    return can;
}

static void copy_entry(const IndexMove *move, IndexScanDesc scan, IndexInfo *info,
                       const Entry *input, uint32 position)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    ForwardTarget target;
    ItemPointerData tid;

    if (position >= entry_positions(input) || !forward_lookup(move->rel, input, &position, &target))
        return;
    if (scan->xs_hitup != NULL)
        heap_deform_tuple(scan->xs_hitup, scan->xs_hitupdesc, values, nulls);
    else
        index_deform_tuple(scan->xs_itup, scan->xs_itupdesc, values, nulls);
    row_to_tid(row_id(target.slot, position), &tid);
    index_insert(scan->indexRelation, values, nulls, &tid, move->rel, UNIQUE_CHECK_NO, false, info);
}

/* The scan may meet the entries that it adds, but those name no input. */
static void copy_entries(const IndexMove *move, Relation index, IndexInfo *info)
{
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "append_delta index entry",
                                                  ALLOCSET_DEFAULT_SIZES);
    Size size = move->input_count * sizeof(Entry);
    Entry *inputs = memcpy(palloc(size), move->inputs, size);
    IndexScanDesc scan = compat_index_begin(move->rel, index, SnapshotAny, 0);
    Entry wanted = {0};
    ItemPointer tid;

    qsort(inputs, move->input_count, sizeof(Entry), directory_compare_slots);
    scan->xs_want_itup = true;
    index_rescan(scan, NULL, 0, NULL, 0);
    for (uint64 seen = 0; (tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL; seen++) {
        RowId id = row_from_tid(tid);

        if (seen % VECTOR_ROWS == 0)
            move->poll();
        wanted.slot = row_slot(id);

        const Entry *input =
            bsearch(&wanted, inputs, move->input_count, sizeof(Entry), directory_compare_slots);

        if (input == NULL)
            continue;

        MemoryContext caller = MemoryContextSwitchTo(scratch);

        copy_entry(move, scan, info, input, row_position(id));
        MemoryContextSwitchTo(caller);
        MemoryContextReset(scratch);
    }
    index_endscan(scan);
    compat_index_insert_cleanup(index, info);
    MemoryContextDelete(scratch);
    pfree(inputs);
}

static ProbeResult check_keys(const IndexMove *move, Relation index)
{
    return index_key_check(move->rel, index, move->inputs, move->input_count, move->poll);
}

typedef struct KeyCheck {
    const IndexMove *move;
    Relation index;
    ProbeResult result;
} KeyCheck;

static void run_check(void *arg)
{
    KeyCheck *check = arg;

    check->result = check_keys(check->move, check->index);
}

/* A name that is not found or a text that does not parse may have worked for the row's writer. */
static bool settings_may_explain(int code)
{
    int category = ERRCODE_TO_CATEGORY(code);

    return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INVALID_SCHEMA_NAME ||
           (category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
            code != ERRCODE_INSUFFICIENT_PRIVILEGE);
}

static bool computed_keys_agree(const IndexMove *move, Relation index)
{
    KeyCheck check = {move, index, PROBE_UNKNOWN};
    ErrorData *error = subtransaction_try(run_check, &check);

    if (error != NULL && !settings_may_explain(error->sqlerrcode))
        ReThrowError(error);
    return check.result == PROBE_AGREES;
}

/* No search can show that a predicate rightly leaves a row out. */
static bool must_copy(const IndexMove *move, Relation index, const IndexInfo *info)
{
    return may_use_settings((Node *)info->ii_Predicate, NULL) || !index->rd_index->indisvalid ||
           !computed_keys_agree(move, index);
}

static void refuse_move(Relation index)
{
    ereport(ERROR,
            (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
             errmsg("cannot move rows without changing their entries in index \"%s\"",
                    RelationGetRelationName(index)),
             errdetail("With the default settings of the table's owner, its expressions give other "
                       "results than they gave when the rows were written."),
             errhint("Give its functions SET clauses for the settings that they depend on, such as "
                     "search_path, and then REINDEX it.")));
}

static void move_in_index(const IndexMove *move, Relation index)
{
    IndexInfo *info = index_insert_describe(index);

    if (may_use_settings((Node *)info->ii_Expressions, NULL) ||
        may_use_settings((Node *)info->ii_Predicate, NULL)) {
        if (!can_list_entries(index)) {
            if (index->rd_index->indisvalid && check_keys(move, index) == PROBE_DIFFERS)
                refuse_move(index);
        } else if (must_copy(move, index, info)) {
            copy_entries(move, index, info);
            return;
        }
    }
    index_insert_add_moved_rows(move->rel, index, info, move->outputs, move->output_count,
                                move->poll);
}

void index_move_run(const IndexMove *move)
{
    List *indexes = RelationGetIndexList(move->rel);
    ListCell *cell;

    foreach (cell, indexes) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

        if (index->rd_index->indisready && move->output_count > 0)
            move_in_index(move, index);
        index_close(index, RowExclusiveLock);
    }
    list_free(indexes);
}
