/* Loads the build side into a table that the processes share or, if it does not fit, into files. */
#include "postgres.h"

#include "utils/memutils.h"

#include "query/exec/operator_steps.h"
#include "query/join/join_build.h"
#include "query/join/join_spill.h"

typedef struct Loader {
    HashJoinOperator *join;
    BlockWriter *writer;
    const Vector **columns;
    bool spills;
    Vector words;
    bool lacks_keys[VECTOR_ROWS];
} Loader;

/* A shared table counts against every process's budget alike, whoever loaded it. */
static bool charge(Operator *op, uint64 table_bytes)
{
    return grant_resize(&op->grant, table_bytes / operator_participants(op));
}

static void store_block(Loader *loader)
{
    HashJoinOperator *join = loader->join;
    SharedJoin *shared = join->op.shared;
    Size bytes = table_layout_overhead(&join->layout, block_writer_rows(loader->writer));

    bytes += block_list_add(&shared->table.rows, &join->op.area, loader->writer);
    loader->spills = !charge(&join->op, pg_atomic_add_fetch_u64(&shared->bytes, (int64)bytes)) ||
                     shared_table_is_full(&shared->table) ||
                     spill_files_are_used(&shared->build_files);
}

static const Vector *word_column(Loader *loader, const uint64 *words, Selection rows,
                                 Selection keyed)
{
    loader->words =
        (Vector){.form = VECTOR_FLAT, .rows = selection_end(&rows), .values = (const Datum *)words};
    if (keyed.count < rows.count) {
        loader->words.nulls = memset(loader->lacks_keys, true, loader->words.rows);
        for (int i = 0; i < keyed.count; i++)
            loader->lacks_keys[selection_row(&keyed, i)] = false;
    }
    return &loader->words;
}

static void load_batch(Loader *loader, Selection rows)
{
    HashJoinOperator *join = loader->join;
    BuildFacts *facts = &((SharedJoin *)join->op.shared)->facts;
    Stream *side = join->op.inner;
    Selection keyed = rows;
    const uint64 *words = join_keys_words(&join->build_keys, side, &keyed);

    facts->has_rows = true;
    if (keyed.count < rows.count)
        facts->has_null_key = true;
    if (!join_keeps_build(join->spec.kind))
        rows = keyed;
    if (rows.count == 0)
        return;
    stream_columns(side, &rows, loader->columns);
    if (!join->build_keys.is_identity)
        loader->columns[side->width] = word_column(loader, words, rows, keyed);
    while (rows.count > 0 && !loader->spills) {
        if (block_writer_append(loader->writer, loader->columns, &rows))
            store_block(loader);
    }
    if (rows.count > 0)
        join_spill_add(join, side, loader->columns, rows);
}

static void load(HashJoinOperator *join)
{
    Operator *op = &join->op;
    MemoryContext context =
        AllocSetContextCreate(operator_memory(op), "append_delta loader", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Loader loader = {.join = join,
                     .writer =
                         block_writer_create(join->layout.columns, VECTOR_ROWS, BLOCK_USUAL_BYTES),
                     .columns = palloc(join->layout.columns->natts * sizeof(Vector *))};

    MemoryContextSwitchTo(caller);
    for (Selection rows; stream_next(op->inner, &rows);) {
        load_batch(&loader, rows);
        MemoryContextReset(op->batch_memory);
    }
    if (block_writer_rows(loader.writer) > 0)
        store_block(&loader);
    MemoryContextDelete(context);
}

static void open_rows(HashJoinOperator *join)
{
    join_table_open_rows(&join->table, grant_floor(&join->op.grant), operator_memory(&join->op));
}

static JoinStep plan_table(HashJoinOperator *join)
{
    SharedJoin *shared = join->op.shared;

    open_rows(join);
    join_filters_plan(join->filters, &shared->filters, join->table.store);
    if (join_table_plan(&join->table, operator_present(&join->op)))
        return STEP_INSERT;
    join_filters_fill(join->filters, &shared->filters, join->table.store, false);
    return STEP_PROBE;
}

static int decide(Operator *op)
{
    HashJoinOperator *join = (HashJoinOperator *)op;
    SharedJoin *shared = op->shared;

    switch (op->step) {
    case STEP_AWAIT:
        return shared->has_probe_rows ? STEP_LOAD : STEP_DONE;
    case STEP_LOAD:
        return spill_files_are_used(&shared->build_files) ? STEP_EVICT : plan_table(join);
    case STEP_INSERT:
        return join_index_plan_lists(&shared->table.index, &op->area) ? STEP_FILL : STEP_PROBE;
    case STEP_FILL:
        return STEP_PROBE;
    case STEP_EVICT:
        join_table_free(&join->table);
        return STEP_PARTITION;
    default:
        join_filters_free(join->filters, &shared->filters);
        return STEP_PARTITIONS;
    }
}

/* False if the step is one that gives rows. */
static bool do_step(HashJoinOperator *join)
{
    Operator *op = &join->op;
    SharedJoin *shared = op->shared;

    switch (op->step) {
    case STEP_AWAIT:
        if (stream_next(op->outer, &join->awaited))
            shared->has_probe_rows = true;
        else
            join->awaited.count = 0;
        return true;
    case STEP_LOAD:
        load(join);
        return true;
    case STEP_INSERT:
        open_rows(join);
        join_index_insert(&shared->table.index, &op->area, join->table.store);
        join_filters_fill(join->filters, &shared->filters, join->table.store, true);
        return true;
    case STEP_FILL:
        open_rows(join);
        join_index_fill_lists(&shared->table.index, &op->area, join->table.store);
        return true;
    case STEP_EVICT:
        join_spill_evict(join);
        return true;
    case STEP_PARTITION:
        join_spill_partition(join);
        return true;
    default:
        return false;
    }
}

void join_build(HashJoinOperator *join)
{
    Operator *op = &join->op;
    SharedJoin *shared = op->shared;

    join->table = (JoinTable){.layout = &join->layout, .shared = &shared->table, .area = &op->area};
    operator_enter(op);
    if (op->step == STEP_AWAIT && !join->spec.awaits_probe)
        op->step = STEP_LOAD;
    while (do_step(join))
        operator_advance(op, decide);
    if (op->step != STEP_PROBE && op->step != STEP_UNMATCHED)
        return;
    open_rows(join);
    charge(op, pg_atomic_read_u64(&shared->bytes));
    join_table_open_index(&join->table);
    join_probe_use(join->probe, &join->table, shared->facts);
    join_filters_publish(join->filters, &shared->filters, join->table.store);
}
