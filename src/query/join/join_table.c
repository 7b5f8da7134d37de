/* Puts a join's table together from a store and an index: see join_table.h. */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "compat.h"
#include "query/join/join_table.h"

void table_layout_init(TableLayout *layout, const JoinSpec *spec, const JoinKeys *keys,
                       TupleDesc side)
{
    *layout = (TableLayout){.columns = CreateTemplateTupleDesc(side->natts + !keys->is_identity),
                            .side_width = side->natts,
                            .word_column = keys->count > 0 ? keys->keys[0].column : -1,
                            .words_are_values = keys->is_identity,
                            .lists_rows = !join_tests_probe(spec->kind) || spec->quals != NIL ||
                                          !keys->is_identity,
                            .has_flags = join_flags_build(spec->kind)};
    for (int c = 1; c <= side->natts; c++)
        TupleDescCopyEntry(layout->columns, (AttrNumber)c, side, (AttrNumber)c);
    if (keys->is_identity)
        return;
    layout->word_column = side->natts;
    TupleDescInitBuiltinEntry(layout->columns, (AttrNumber)(side->natts + 1), "word", INT8OID, -1,
                              0);
}

Size table_layout_overhead(const TableLayout *layout, int rows)
{
    return (Size)rows * INDEX_ROW_BYTES + (layout->has_flags ? VECTOR_ROWS : 0);
}

bool shared_table_is_full(SharedTable *shared)
{
    return pg_atomic_read_u32(&shared->rows.blocks) > ROW_STORE_MAX_BLOCKS / 2;
}

void shared_table_init(SharedTable *shared)
{
    memset(shared, 0, sizeof(SharedTable));
    block_list_init(&shared->rows);
    pg_atomic_init_u32(&shared->next_block, 0);
}

void join_table_open_rows(JoinTable *table, Size dictionary_room, MemoryContext context)
{
    if (!table->store)
        table->store = row_store_open(&table->shared->rows, table->area, table->layout->columns,
                                      dictionary_room, context);
}

void join_table_clear_flags(JoinTable *table)
{
    if (table->shared->flags)
        memset(work_area_address(table->area, table->shared->flags), 0,
               row_store_id_limit(table->store));
    pg_atomic_write_u32(&table->shared->next_block, 0);
}

bool join_table_plan(JoinTable *table, int processes)
{
    const TableLayout *layout = table->layout;
    SharedIndex *index = &table->shared->index;

    if (layout->has_flags)
        table->shared->flags = work_area_allocate(table->area, row_store_id_limit(table->store));
    join_table_clear_flags(table);
    join_index_plan(index, table->area, table->store, layout->word_column, layout->words_are_values,
                    layout->lists_rows, processes);

    /* Rows that a hash table keeps together may differ in their keys. */
    index->lists_rows |= index->kind == INDEX_HASHED;
    if (index->stripe_count > 1)
        return true;
    join_index_insert(index, table->area, table->store);
    if (join_index_plan_lists(index, table->area))
        join_index_fill_lists(index, table->area, table->store);
    return false;
}

void join_table_open_index(JoinTable *table)
{
    table->index = join_index_open(&table->shared->index, table->area);
    table->flags =
        table->shared->flags ? work_area_address(table->area, table->shared->flags) : NULL;
}

int join_table_claim_block(JoinTable *table)
{
    int block = (int)pg_atomic_add_fetch_u32(&table->shared->next_block, 1);

    return block <= table->store->block_count ? block : 0;
}

void join_table_close(JoinTable *table)
{
    if (table->store)
        row_store_close(table->store);
    table->store = NULL;
}

void join_table_free(JoinTable *table)
{
    join_table_close(table);
    join_index_free(&table->shared->index, table->area);
    work_area_free(table->area, table->shared->flags);
    block_list_clear(&table->shared->rows, table->area);
    shared_table_init(table->shared);
}
