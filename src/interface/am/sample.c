/* ANALYZE and TABLESAMPLE. Both think in blocks, which are ranges of rows here. */
#include "postgres.h"

#include "access/tsmapi.h"
#include "catalog/pg_attribute.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "interface/am/am.h"
#include "interface/am/table_scan.h"
#include "table/dml/sample_detach.h"
#include "table/vacuum/autovacuum_pace.h"

#if COMPAT_ANALYZE_STREAM
#include "storage/read_stream.h"
#endif

/* ANALYZE keeps this many rows for each unit of the statistics target. */
#define ROWS_PER_TARGET 300

/* The positions of all entries, laid end to end, each entry padded to whole blocks. */
typedef struct Sample {
    uint64 *starts; /* of each entry, and of the end */
    uint64 next;    /* the positions that are being read */
    uint64 end;
    BlockNumber block;
    BlockNumber file_blocks;
    double share; /* of the live rows, that ANALYZE is shown */
    Detacher *detacher;
} Sample;

static Sample *start_sample(TableScan *scan)
{
    table_scan_prepare(scan, RelationGetDescr(scan->base.rs_rd));

    const EntrySnapshot *visible = scan->visible;
    Sample *sample = MemoryContextAllocZero(scan->memory, sizeof(Sample));

    sample->starts = MemoryContextAllocZero(scan->memory, (visible->count + 1) * sizeof(uint64));
    for (int i = 0; i < visible->count; i++)
        sample->starts[i + 1] =
            sample->starts[i] + TYPEALIGN(ROWS_PER_BLOCK, entry_positions(&visible->entries[i]));
    sample->block = InvalidBlockNumber;
    if (scan->sample) {
        pfree(scan->sample->starts);
        pfree(scan->sample);
    }
    scan->sample = sample;
    return sample;
}

static uint64 total_positions(const TableScan *scan)
{
    return scan->sample->starts[scan->visible->count];
}

static int entry_at(const TableScan *scan, uint64 position)
{
    const uint64 *starts = scan->sample->starts;
    int low = 0;
    int high = scan->visible->count;

    if (scan->entry >= 0 && position >= starts[scan->entry] && position < starts[scan->entry + 1])
        return scan->entry;
    while (high - low > 1) {
        if (starts[(low + high) / 2] <= position)
            low = (low + high) / 2;
        else
            high = (low + high) / 2;
    }
    return low;
}

static int compare_rows(const void *a, const void *b)
{
    return *(const uint16 *)a - *(const uint16 *)b;
}

/* Moves to a position, and returns its row in the vector, or -1 if no visible row is there. */
static int visit(TableScan *scan, uint64 position)
{
    int entry = entry_at(scan, position);
    uint64 within = position - scan->sample->starts[entry];
    uint16 row = within % VECTOR_ROWS;

    if (within >= entry_positions(&scan->visible->entries[entry]))
        return -1;
    table_scan_move(scan, entry, (int)(within / VECTOR_ROWS));
    if (scan->rows.rows == NULL)
        return row < scan->rows.count ? row : -1;
    return bsearch(&row, scan->rows.rows, scan->rows.count, sizeof(uint16), compare_rows) ? row
                                                                                          : -1;
}

static int highest_statistics_target(Relation rel)
{
    int highest = Max(default_statistics_target, 100);

    for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(rel); attnum++) {
        HeapTuple tuple = SearchSysCacheAttNum(RelationGetRelid(rel), (int16)attnum);
        bool is_null;

        if (!HeapTupleIsValid(tuple))
            continue;

        Datum target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &is_null);

        if (!is_null)
            highest = Max(highest, DatumGetInt16(target));
        ReleaseSysCache(tuple);
    }
    return highest;
}

/*
 * A block of our file stands for far more rows than one of heap's. All of them are counted, but
 * only enough are decoded to fill ANALYZE's reservoir a few times over.
 */
static void start_analyze(TableScan *scan)
{
    Relation rel = scan->base.rs_rd;
    double wanted = (double)ROWS_PER_TARGET * highest_statistics_target(rel);
    double live = 0;

    scan->base.rs_snapshot = SnapshotSelf;

    Sample *sample = start_sample(scan);

    for (int i = 0; i < scan->visible->count; i++) {
        uint32 rows;
        uint32 deleted;

        entry_reader_open(scan->reader, &scan->visible->entries[i]);
        entry_reader_count(scan->reader, &rows, &deleted);
        live += rows;
    }
    sample->file_blocks = RelationGetNumberOfBlocks(rel);
    sample->share = 3 * Max(wanted, sample->file_blocks) / Max(live, 1);

    /* ANALYZE keeps the rows after the scan has ended, in the context where it began it. */
    sample->detacher = sample_detach_begin(rel, MemoryContextGetParent(scan->memory));
}

/* Block i of B stands for the i-th of B equal ranges of the positions. */
static bool analyze_block(TableScan *scan, BlockNumber block)
{
    if (scan->sample == NULL)
        start_analyze(scan);
    autovacuum_pace_check(scan->base.rs_rd);

    Sample *sample = scan->sample;
    double per_block = (double)total_positions(scan) / sample->file_blocks;

    sample->next = (uint64)(per_block * block);
    sample->end = block + 1 >= sample->file_blocks ? total_positions(scan)
                                                   : (uint64)(per_block * (block + 1));
    return true;
}

#if COMPAT_ANALYZE_STREAM
static bool analyze_next_block(TableScanDesc base, ReadStream *stream)
{
    BufferAccessStrategy strategy;
    BlockNumber block = read_stream_next_block(stream, &strategy);

    return block != InvalidBlockNumber && analyze_block((TableScan *)base, block);
}
#else
static bool analyze_next_block(TableScanDesc base, BlockNumber block, BufferAccessStrategy strategy)
{
    return analyze_block((TableScan *)base, block);
}
#endif

/* Rows that VACUUM has already dealt with are not reported dead again. */
static double dead_share(const TableScan *scan)
{
    const Entry *entry = &scan->visible->entries[scan->entry];

    return entry->kind == ENTRY_SEGMENT && entry->dead_rows == 0 ? 1 : 0;
}

static bool analyze_next_row(TableScanDesc base, TransactionId oldest_xmin, double *live,
                             double *dead, TupleTableSlot *slot)
{
    TableScan *scan = (TableScan *)base;
    Sample *sample = scan->sample;

    while (sample->next < sample->end) {
        uint64 position = sample->next++;
        int row = visit(scan, position);

        if (row < 0) {
            if (scan->entry == entry_at(scan, position) &&
                position - sample->starts[scan->entry] < scan->visible->entries[scan->entry].rows)
                *dead += dead_share(scan);
            continue;
        }
        *live += 1;
        if (sample->share >= 1 || pg_prng_double(&pg_global_prng_state) < sample->share) {
            entry_reader_store_row(scan->reader, row, NULL, NULL, slot);
            sample_detach_large_values(sample->detacher, slot);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

static bool sample_next_block(TableScanDesc base, SampleScanState *state)
{
    TableScan *scan = (TableScan *)base;
    Sample *sample = scan->visible ? scan->sample : start_sample(scan);
    BlockNumber blocks = (BlockNumber)(total_positions(scan) / ROWS_PER_BLOCK);

    CHECK_FOR_INTERRUPTS();
    merge_on_read_serve(scan->merge, state->ss.ss_ScanTupleSlot);
    if (blocks == 0)
        return false;
    if (state->tsmroutine->NextSampleBlock)
        sample->block = state->tsmroutine->NextSampleBlock(state, blocks);
    else
        sample->block = sample->block + 1 < blocks ? sample->block + 1 : InvalidBlockNumber;
    return sample->block != InvalidBlockNumber;
}

static bool sample_next_row(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
    TableScan *scan = (TableScan *)base;
    BlockNumber block = scan->sample->block;
    OffsetNumber offset;

    while ((offset = state->tsmroutine->NextSampleTuple(state, block, ROWS_PER_BLOCK)) !=
           InvalidOffsetNumber) {
        int row = visit(scan, (uint64)block * ROWS_PER_BLOCK + offset - 1);

        if (row >= 0) {
            entry_reader_store_row(scan->reader, row, NULL, NULL, slot);
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

void am_add_samples(TableAmRoutine *routine)
{
    routine->scan_analyze_next_block = analyze_next_block;
    routine->scan_analyze_next_tuple = analyze_next_row;
    routine->scan_sample_next_block = sample_next_block;
    routine->scan_sample_next_tuple = sample_next_row;
}
