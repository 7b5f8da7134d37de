/* Our segments record the size of their values. A heap table is sampled. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "query/planner/detoasted_size.h"
#include "compat.h"
#include "storage/relation/am_identity.h"
#include "table/read/entry_snapshot.h"
#include "table/read/entry_reader.h"

#define SAMPLED_BLOCKS 16

static List *varlena_columns(const RelOptInfo *rel)
{
    List *columns = NIL;
    ListCell *cell;

    foreach (cell, rel->reltarget->exprs) {
        const Var *var = lfirst(cell);

        if (IsA(var, Var) && var->varattno > 0 && get_typlen(var->vartype) == -1)
            columns = lappend_int(columns, var->varattno);
    }
    return columns;
}

static double tail_bytes(EntryReader *reader, const Entry *entry, const List *columns)
{
    double bytes = 0;
    ListCell *cell;

    entry_reader_open(reader, entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);

        foreach (cell, columns) {
            const Vector *values = entry_reader_column(reader, (AttrNumber)lfirst_int(cell), NULL);

            for (int i = 0; i < rows.count; i++)
                if (!vector_is_null(values, selection_row(&rows, i)))
                    bytes += (double)toast_raw_datum_size(values->values[selection_row(&rows, i)]);
        }
    }
    return bytes;
}

static double segment_bytes(Relation rel, const Entry *entry, const List *columns)
{
    Segment *segment = segment_open(rel, entry);
    double bytes = 0;
    ListCell *cell;

    foreach (cell, columns) {
        const Part *part = segment_find(segment, PART_CHUNK, (AttrNumber)lfirst_int(cell));

        bytes += part != NULL ? (double)part->raw_length : 0;
    }
    segment_close(segment);
    return bytes;
}

/* A snapshot must be held, which keeps the pages of what is current. */
static double measure_ours(Relation rel, const List *columns)
{
    EntrySnapshot *layout = entry_snapshot_for_planner(rel, SnapshotSelf);
    EntryReader *reader = entry_reader_create(rel, SnapshotSelf);
    double bytes = 0;

    for (int i = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];

        CHECK_FOR_INTERRUPTS();
        bytes += entry->kind == ENTRY_TAIL ? tail_bytes(reader, entry, columns)
                                           : segment_bytes(rel, entry, columns);
    }
    entry_reader_destroy(reader);
    entry_snapshot_free(layout);
    return bytes;
}

static double block_bytes(Relation rel, BlockNumber block, const List *columns,
                          TupleTableSlot *slot)
{
    ItemPointerData first;
    ItemPointerData last;
    double bytes = 0;
    ListCell *cell;

    ItemPointerSet(&first, block, FirstOffsetNumber);
    ItemPointerSet(&last, block, MaxOffsetNumber);

    TableScanDesc scan = table_beginscan_tidrange(rel, SnapshotSelf, &first, &last);

    while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, slot)) {
        foreach (cell, columns) {
            bool is_null;
            Datum value = slot_getattr(slot, lfirst_int(cell), &is_null);

            bytes += is_null ? 0 : (double)toast_raw_datum_size(value);
        }
    }
    table_endscan(scan);
    return bytes;
}

static double sample_heap(Relation rel, const List *columns)
{
    uint64 blocks = RelationGetNumberOfBlocks(rel);
    uint64 samples = Min(blocks, SAMPLED_BLOCKS);
    TupleTableSlot *slot = table_slot_create(rel, NULL);
    double bytes = 0;

    for (uint64 i = 0; i < samples; i++)
        bytes +=
            block_bytes(rel, (BlockNumber)((2 * i + 1) * blocks / (2 * samples)), columns, slot);
    ExecDropSingleTupleTableSlot(slot);
    return bytes * (double)blocks / (double)Max(samples, 1);
}

static double measure(Oid relid, const List *columns)
{
    Relation rel = table_open(relid, NoLock);
    double bytes = 0;

    if (relation_is_append_delta(rel))
        bytes = measure_ours(rel, columns);
    else if (rel->rd_rel->relam == HEAP_TABLE_AM_OID && OidIsValid(rel->rd_rel->reltoastrelid))
        bytes = sample_heap(rel, columns);
    table_close(rel, NoLock);
    return bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the partitions */
double detoasted_size_of_values(PlannerInfo *root, const RelOptInfo *rel)
{
    const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
    List *columns = varlena_columns(rel);
    double bytes = 0;
    ListCell *cell;

    if (columns == NIL || !ActiveSnapshotSet())
        return 0;
    if (!entry->inh)
        return entry->rtekind == RTE_RELATION ? measure(entry->relid, columns) : 0;
    foreach (cell, root->append_rel_list) {
        const AppendRelInfo *info = lfirst(cell);
        RelOptInfo *child = root->simple_rel_array[info->child_relid];

        if (info->parent_relid == rel->relid && child && !IS_DUMMY_REL(child))
            bytes += detoasted_size_of_values(root, child);
    }
    return bytes;
}
