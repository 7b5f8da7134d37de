/* Probes the segments' ranges with stored values, taken at equal distances. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "maintenance/policy/arrays.h"
#include "maintenance/policy/key_selectivity.h"
#include "table/write/segment_writer.h"

/* How many values key_selectivity() tries. */
#define PROBES 200

/* The rows of the segments whose ranges cover one stored value of the column. */
static uint64 rows_read_for(Relation rel, KeyOrder *order, const EntrySnapshot *visible,
                            const KeyRange *ranges, const Entry *entry, int row, ValueType type)
{
    Segment *segment = segment_open(rel, entry);
    const Part *part = segment_find(segment, PART_CHUNK, order->columns[0].attnum);
    KeyBound probe = {.count = 1, .nulls = {true}};
    uint64 rows = 0;

    if (part != NULL) {
        ChunkSource source = segment_source(segment, part);
        ChunkReader *reader = chunk_reader_create();

        chunk_open(reader, &source, type, (int)entry->rows);
        probe.values[0] = chunk_fetch(reader, row, &probe.nulls[0]);
    }
    for (int i = 0; i < visible->count; i++)
        if (ranges[i].high.is_high && cluster_key_compare(order, &ranges[i].low, &probe) <= 0 &&
            cluster_key_compare(order, &probe, &ranges[i].high) <= 0)
            rows += visible->entries[i].rows;
    segment_close(segment);
    return rows;
}

double key_selectivity(Relation rel, BucketMap *map, int key_column)
{
    const EntrySnapshot *visible = map->visible;
    KeyRange *ranges = allocate_array(visible->count, sizeof(KeyRange));
    KeyOrder order;
    uint64 total = 0;

    cluster_key_order_of_column(&order, &map->order, key_column);
    for (int i = 0; i < visible->count; i++) {
        if (map->segment_ranges[i] == NULL)
            continue;

        Segment *segment = segment_open(rel, &visible->entries[i]);

        cluster_key_range_read(&order, segment, &visible->entries[i], &ranges[i]);
        segment_close(segment);
        total += visible->entries[i].rows;
    }

    ValueType type =
        value_type_of(TupleDescAttr(RelationGetDescr(rel), order.columns[0].attnum - 1));
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta probe", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    uint64 before = 0;
    uint64 read = 0;
    int probe = 0;

    for (int i = 0; i < visible->count; i++) {
        const Entry *entry = &visible->entries[i];
        uint64 rows = map->segment_ranges[i] != NULL ? entry->rows : 0;
        uint64 row;

        while (probe < PROBES && (row = total * (2 * probe + 1) / 2 / PROBES) < before + rows) {
            CHECK_FOR_INTERRUPTS();
            read += rows_read_for(rel, &order, visible, ranges, entry, (int)(row - before), type);
            MemoryContextReset(scratch);
            probe++;
        }
        before += rows;
    }
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
    return total == 0 ? 0 : (double)read / PROBES / (double)total;
}
