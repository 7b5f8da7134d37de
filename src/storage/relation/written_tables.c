/* Remembers which tables the current transaction has written. */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "storage/relation/written_tables.h"

static List *tables;

static void forget(void *arg)
{
    tables = NIL;
}

WrittenTable *written_tables_add(Relation rel)
{
    static MemoryContextCallback at_end = {.func = forget};
    static WrittenTable unlisted;

    /* The transient table of a rewrite stands for the one that it will replace. */
    Oid relid =
        OidIsValid(rel->rd_rel->relrewrite) ? rel->rd_rel->relrewrite : RelationGetRelid(rel);

    if (RelationUsesLocalBuffers(rel))
        return &unlisted;
    for (int i = list_length(tables) - 1; i >= 0; i--)
        if (((WrittenTable *)list_nth(tables, i))->relid == relid)
            return list_nth(tables, i);

    MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
    WrittenTable *table = palloc(sizeof(WrittenTable));
    bool first = tables == NIL;

    *table = (WrittenTable){.relid = relid};
    tables = lappend(tables, table);
    if (first)
        MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
    MemoryContextSwitchTo(old);
    return table;
}

const List *written_tables_list(void)
{
    return tables;
}
