/* Decides when a table of groups is emptied into an exchange, and merges partitions back. */
#include "postgres.h"

#include "utils/memutils.h"

#include "query/exec/agg_spec.h"
#include "query/agg/partitioned_agg.h"
#include "compat.h"

/* A table of this many groups stays in the cache. It grows further only if that is seen to pay. */
#define CACHED_GROUPS 65536
#define RETAINED_GROUPS (1 << 19)

/* Copying a long key to an exchange costs more than finding it in a table of any size. */
#define LONG_KEY_BYTES 48
#define MAX_GROUPS (1 << 23)

/* A table that took fewer rows than this for each group was not worth searching. */
#define WORTHWHILE_REDUCTION 1.3
#define BLIND_ROUNDS 15

/* A table gets this much whatever the limit, and is never too full with only a few groups. */
#define MIN_TABLE_BYTES ((Size)256 * 1024)
#define MIN_GROUPS 16

/* A smaller table than this is cut into fewer partitions, or its slices would be tiny. */
#define FULL_FANOUT_BYTES ((Size)2 * 1024 * 1024)
#define FULL_FANOUT_BITS 8
#define SMALL_FANOUT_BITS 5

/* Partitions come from the high half of a hash. */
#define PARTITION_HASH_BITS 32

PartitionedAgg *partitioned_agg_create(KeyType *key_types, int key_count, int sets)
{
    PartitionedAgg *stage = palloc0(sizeof(PartitionedAgg));

    stage->context = CurrentMemoryContext;
    stage->groups = group_table_create(key_types, key_count);
    stage->groupers = palloc(sets * sizeof(GroupLookup *));
    for (int set = 0; set < sets; set++)
        stage->groupers[set] = group_lookup_create(stage->groups);
    return stage;
}

Accumulator *partitioned_agg_add_accumulator(PartitionedAgg *stage, AccumulatorKind kind, Oid type,
                                             Oid function, Oid collation)
{
    Accumulator *accumulator = accumulator_create(stage->groups, kind, type, function, collation);

    stage->accumulators = lappend(stage->accumulators, accumulator);
    return accumulator;
}

static void push_exchange(PartitionedAgg *stage, const ExchangePort *port, Size allowance)
{
    MemoryContext caller = MemoryContextSwitchTo(stage->context);

    stage->exchanges = lappend(stage->exchanges, exchange_open(port, allowance));
    if (!stage->slicer)
        stage->slicer = group_serializer_create(stage->groups);
    MemoryContextSwitchTo(caller);
}

static void pop_exchange(PartitionedAgg *stage)
{
    exchange_close(llast(stage->exchanges));
    stage->exchanges = list_delete_last(stage->exchanges);
}

static void empty_table(PartitionedAgg *stage, uint32 expected)
{
    group_table_reset(stage->groups, expected);
    stage->rows = 0;
    stage->review_at = CACHED_GROUPS / 2;
    stage->reviewed_rows = 0;
    stage->reviewed_groups = 0;
}

void partitioned_agg_start(PartitionedAgg *stage, const ExchangePort *port, Size memory_limit)
{
    partitioned_agg_stop(stage);
    stage->table_limit = Max(memory_limit / 2, MIN_TABLE_BYTES);
    stage->exchange_limit = memory_limit / 2;
    stage->partition_bits =
        stage->table_limit >= FULL_FANOUT_BYTES ? FULL_FANOUT_BITS : SMALL_FANOUT_BITS;
    stage->has_many_groups = false;
    stage->file_bytes = 0;
    stage->blind_rounds = 0;
    stage->last_partition_groups = 0;
    empty_table(stage, 0);
    if (port)
        push_exchange(stage, port, stage->exchange_limit);
}

void partitioned_agg_stop(PartitionedAgg *stage)
{
    while (stage->exchanges != NIL)
        pop_exchange(stage);
    stage->resident = false;
}

RowGroups *partitioned_agg_place(PartitionedAgg *stage, int set, const Vector *const *keys,
                                 Selection rows)
{
    stage->rows += rows.count;
    return group_lookup_place(stage->groupers[set], keys, rows,
                              stage->blind_rounds > 0 ? GROUPS_APPEND : GROUPS_ADD);
}

static bool table_is_full(const PartitionedAgg *stage)
{
    uint32 count = stage->groups->count;

    return count > MIN_GROUPS &&
           (count >= MAX_GROUPS || group_table_bytes(stage->groups) > stage->table_limit);
}

static bool keys_are_long(const GroupTable *groups)
{
    Size bytes = 0;

    for (int k = 0; k < groups->key_count; k++)
        bytes += groups->pools[k] ? interner_bytes(groups->pools[k]) : 0;
    return bytes > (Size)groups->count * LONG_KEY_BYTES;
}

/*
 * Looks at the table each time it has doubled. If a share h of recent rows found their group among
 * n, there are about n / h groups that matter.
 */
static bool growth_has_stopped_paying(PartitionedAgg *stage)
{
    uint32 count = stage->groups->count;

    if (stage->blind_rounds > 0)
        return count > CACHED_GROUPS - VECTOR_ROWS;
    if (count < stage->review_at - VECTOR_ROWS)
        return false;

    double hits =
        1 - (double)(count - stage->reviewed_groups) / (double)(stage->rows - stage->reviewed_rows);
    bool pays = stage->review_at < CACHED_GROUPS || keys_are_long(stage->groups) ||
                count < hits * RETAINED_GROUPS;

    stage->review_at *= 2;
    stage->reviewed_rows = stage->rows;
    stage->reviewed_groups = count;
    return !pays;
}

/* Writes the table to the newest exchange. */
static void write_table(PartitionedAgg *stage)
{
    group_serializer_write(stage->slicer, llast(stage->exchanges),
                           64 - list_length(stage->exchanges) * stage->partition_bits,
                           stage->partition_bits);
}

static void seal_exchange(PartitionedAgg *stage)
{
    write_table(stage);
    exchange_seal(llast(stage->exchanges));
    stage->file_bytes += exchange_file_bytes(llast(stage->exchanges));
}

void partitioned_agg_settle(PartitionedAgg *stage)
{
    uint32 count = stage->groups->count;

    if (!table_is_full(stage) && !growth_has_stopped_paying(stage))
        return;
    if (stage->exchanges == NIL)
        push_exchange(stage, NULL, stage->exchange_limit);
    write_table(stage);
    stage->has_many_groups = true;
    if (stage->blind_rounds > 0)
        stage->blind_rounds--;
    else if ((double)stage->rows < count * WORTHWHILE_REDUCTION && !keys_are_long(stage->groups))
        stage->blind_rounds = BLIND_ROUNDS;
    empty_table(stage, stage->blind_rounds > 0 ? 0 : Min(count, CACHED_GROUPS) / 2);
}

void partitioned_agg_seal(PartitionedAgg *stage)
{
    stage->has_many_groups |= stage->groups->count > GATHER_MAX_GROUPS;
    if (stage->exchanges == NIL)
        stage->resident = true;
    else
        seal_exchange(stage);
}

void partitioned_agg_connect(PartitionedAgg *stage)
{
    exchange_connect(linitial(stage->exchanges));
}

static void merge_slice(PartitionedAgg *stage, const char *slice)
{
    const uint64 *const *columns;
    const uint32 *numbers;
    int count = group_serializer_read(stage->slicer, slice, &numbers, &columns);
    ListCell *cell;

    foreach (cell, stage->accumulators)
        accumulator_merge(lfirst(cell), columns, numbers, count);
    MemoryContextReset(CurrentMemoryContext);
}

/* False if the claimed partition did not fit, and has been split into a new exchange. */
static bool merge_partition(PartitionedAgg *stage)
{
    Exchange *exchange = llast(stage->exchanges);
    bool may_split =
        (list_length(stage->exchanges) + 1) * stage->partition_bits <= PARTITION_HASH_BITS;
    const char *slice;

    group_table_reset(stage->groups, stage->last_partition_groups);
    while ((slice = exchange_read(exchange)) != NULL) {
        if (may_split && table_is_full(stage)) {
            if (exchange == llast(stage->exchanges))
                push_exchange(stage, NULL, 0);
            write_table(stage);
            group_table_reset(stage->groups, 0);
        }
        merge_slice(stage, slice);
    }
    if (exchange == llast(stage->exchanges)) {
        stage->last_partition_groups = stage->groups->count;
        return true;
    }
    seal_exchange(stage);
    stage->last_partition_groups = 0;
    return false;
}

bool partitioned_agg_next(PartitionedAgg *stage)
{
    if (stage->resident) {
        stage->resident = false;
        return true;
    }
    while (stage->exchanges != NIL) {
        if (!exchange_claim(llast(stage->exchanges)))
            pop_exchange(stage);
        else if (merge_partition(stage))
            return true;
    }
    return false;
}
