/*
 * A stage groups any number of rows within a bound on memory. Rows go into a table; when that is
 * full, its groups go to an exchange and it starts again. Afterwards the same table takes the
 * exchange's partitions one by one, and holds finished groups:
 *
 *     partitioned_agg_start(); { partitioned_agg_place(); accumulator_add()...;
 * partitioned_agg_settle(); }...; partitioned_agg_seal(); while (partitioned_agg_next()) ...
 * stage->groups ...
 */
#ifndef APPEND_DELTA_AGG_PARTITIONED_AGG_H
#define APPEND_DELTA_AGG_PARTITIONED_AGG_H

#include "query/agg/group_serialize.h"
#include "compute/aggfunc/accumulator.h"

typedef struct PartitionedAgg {
    GroupTable *groups;
    List *accumulators;
    bool has_many_groups; /* more than are worth gathering in one process */
    uint64 file_bytes;    /* that were written since the start */

    /* Private */
    MemoryContext context;
    GroupLookup **groupers; /* one for each grouping set, as they cache what its keys look like */
    GroupSerializer *slicer;
    Size table_limit;
    Size exchange_limit;
    int partition_bits;
    List *exchanges; /* the first takes the rows; each other splits a partition of the one before */
    bool resident;   /* the table holds every group, and partitioned_agg_next() has yet to say so */

    /* Whether grouping early pays. */
    uint64 rows; /* since the table was last emptied */
    uint32 review_at;
    uint64 reviewed_rows;
    uint32 reviewed_groups;
    int blind_rounds; /* for so many more tables, rows become groups without a search */
    uint32 last_partition_groups;
} PartitionedAgg;

/* In the current memory context. */
extern PartitionedAgg *partitioned_agg_create(KeyType *key_types, int key_count, int sets);
extern Accumulator *partitioned_agg_add_accumulator(PartitionedAgg *stage, AccumulatorKind kind,
                                                    Oid type, Oid function, Oid collation);

/* The port is NULL in a process that works alone. All that share one pass the same limit. */
extern void partitioned_agg_start(PartitionedAgg *stage, const ExchangePort *port,
                                  Size memory_limit);

/* Closes the files. It is safe at any time, and touches no shared memory. */
extern void partitioned_agg_stop(PartitionedAgg *stage);

/* The following may leave garbage in the current memory context. */

extern RowGroups *partitioned_agg_place(PartitionedAgg *stage, int set, const Vector *const *keys,
                                        Selection rows);

/* Ends the life of the placement, and makes room if needed. */
extern void partitioned_agg_settle(PartitionedAgg *stage);
extern void partitioned_agg_seal(PartitionedAgg *stage);

/* With a port: as exchange_connect(). */
extern void partitioned_agg_connect(PartitionedAgg *stage);

/* Once every process has sealed and connected. It resets the current memory context as it goes. */
extern bool partitioned_agg_next(PartitionedAgg *stage);

#endif
