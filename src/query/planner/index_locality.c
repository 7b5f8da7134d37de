/*
 * Core's correlation is that of the whole table. It is low where sorted batches arrive out of order
 * or several runs interleave, though neighbours in the index are then neighbours in a segment. So
 * a large scan also looks at the entries at the two ends of a btree.
 */
#include "postgres.h"

#include <math.h>

#include "access/amapi.h"
#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "parser/parsetree.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "query/planner/index_locality.h"
#include "query/prune/row_security.h"
#include "storage/page/row_id.h"

#define ROWS_WORTH_CORRELATION 8.0
#define ROWS_WORTH_SAMPLING 10000.0
#define SAMPLED_ENTRIES 256
#define FOLLOWED_SLOTS 8

static double index_correlation(PlannerInfo *root, IndexPath *path)
{
    Cost startup;
    Cost total;
    Selectivity selectivity;
    double correlation;
    double pages;

    ((amcostestimate_function)path->indexinfo->amcostestimate)(root, path, 1, &startup, &total,
                                                               &selectivity, &correlation, &pages);
    return correlation;
}

/* The share of the first entries that lie in the same vector as the last of their slot. */
static double sample_end(Relation table, Relation index, ScanDirection direction)
{
    IndexScanDesc scan = compat_index_begin(table, index, SnapshotAny, 0);
    RowId last[FOLLOWED_SLOTS];
    int near = 0;
    ItemPointer tid;

    for (int i = 0; i < FOLLOWED_SLOTS; i++)
        last[i] = NO_ROW;
    index_rescan(scan, NULL, 0, NULL, 0);
    for (int i = 0; i < SAMPLED_ENTRIES && (tid = index_getnext_tid(scan, direction)) != NULL;
         i++) {
        RowId id = row_from_tid(tid);
        RowId *previous = &last[row_slot(id) % FOLLOWED_SLOTS];

        near += id / VECTOR_ROWS == *previous / VECTOR_ROWS;
        *previous = id;
    }
    index_endscan(scan);
    return (double)near / SAMPLED_ENTRIES;
}

double index_locality(PlannerInfo *root, IndexPath *path, double rows)
{
    const IndexOptInfo *info = path->indexinfo;

    if (rows < ROWS_WORTH_CORRELATION)
        return 0;

    double by_statistics = pow(index_correlation(root, path), 2);

    if (rows < ROWS_WORTH_SAMPLING || info->relam != BTREE_AM_OID || info->hypothetical ||
        row_security_hides_rows(root, info->rel))
        return by_statistics;

    Relation table = table_open(planner_rt_fetch(info->rel->relid, root)->relid, NoLock);
    Relation index = index_open(info->indexoid, NoLock);
    double sampled = Min(sample_end(table, index, ForwardScanDirection),
                         sample_end(table, index, BackwardScanDirection));

    index_close(index, NoLock);
    table_close(table, NoLock);
    return Max(by_statistics, sampled);
}
