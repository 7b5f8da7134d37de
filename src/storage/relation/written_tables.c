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

void written_tables_add(Relation rel)
{
    static MemoryContextCallback at_end = {.func = forget};

    /* The transient table of a rewrite stands for the one that it will replace. */
    Oid relid =
        OidIsValid(rel->rd_rel->relrewrite) ? rel->rd_rel->relrewrite : RelationGetRelid(rel);

    if (RelationUsesLocalBuffers(rel) ||
        (tables != NIL && (llast_oid(tables) == relid || list_member_oid(tables, relid))))
        return;

    MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
    bool first = tables == NIL;

    tables = lappend_oid(tables, relid);
    if (first)
        MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
    MemoryContextSwitchTo(old);
}

const List *written_tables_list(void)
{
    return tables;
}
