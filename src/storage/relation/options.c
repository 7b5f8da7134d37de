/* Each backend's cache of parsed options. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compute/analysis/derived_column.h"
#include "storage/relation/invalidation.h"
#include "storage/relation/option_parse.h"
#include "storage/relation/options.h"

typedef struct CachedOptions {
    Oid relid;
    TableOptions options;
    List *expressions;
    MemoryContext memory; /* of those, if there are any */
} CachedOptions;

static HTAB *cache;
static uint64 invalidations; /* of the table being loaded, or of functions */
static Oid loading;

static void remove_entry(CachedOptions *cached)
{
    if (cached->memory != NULL)
        MemoryContextDelete(cached->memory);
    hash_search(cache, &cached->relid, HASH_REMOVE, NULL);
}

static void forget_all(void)
{
    HASH_SEQ_STATUS scan;

    hash_seq_init(&scan, cache);
    for (CachedOptions *cached; (cached = hash_seq_search(&scan)) != NULL;)
        remove_entry(cached);
}

static void forget(Datum arg, Oid relid)
{
    CachedOptions *cached = hash_search(cache, &relid, HASH_FIND, NULL);
    bool affects_all = !OidIsValid(relid) || option_expression_watches(relid);

    invalidations += affects_all || relid == loading;
    if (affects_all)
        forget_all();
    else if (cached != NULL)
        remove_entry(cached);
}

/*
 * An expression's digest covers the code of its functions, and a new one may wake a dormant one. A
 * key's columns and stamp depend on operator classes.
 */
static void forget_on_catalog_change(Datum arg, int syscache, uint32 hash)
{
    invalidations++;
    forget_all();
}

static void create_cache(void)
{
    HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CachedOptions)};

    cache = hash_create("append_delta options", 16, &control, HASH_ELEM | HASH_BLOBS);
    CacheRegisterSyscacheCallback(PROCOID, forget_on_catalog_change, (Datum)0);
    CacheRegisterSyscacheCallback(OPEROID, forget_on_catalog_change, (Datum)0);
    CacheRegisterSyscacheCallback(CLAOID, forget_on_catalog_change, (Datum)0);
    invalidation_subscribe(forget);
}

/* NULL if an invalidation arrived while the catalogs were read, so that the result may be stale. */
static CachedOptions *try_to_load(Relation rel)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta options", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    CachedOptions loaded = {.relid = RelationGetRelid(rel)};
    uint64 before = invalidations;

    loading = loaded.relid;

    /* Core gives the transient table of a rewrite the original's reloptions and column names. */
    loaded.expressions =
        option_parse(option_list_load(loaded.relid), RelationGetDescr(rel), &loaded.options);
    MemoryContextSwitchTo(caller);
    if (loaded.expressions != NIL && invalidations == before)
        MemoryContextSetParent(loaded.memory = memory, CacheMemoryContext);
    else
        MemoryContextDelete(memory);
    if (invalidations != before)
        return NULL;
    return memcpy(hash_search(cache, &loaded.relid, HASH_ENTER, NULL), &loaded, sizeof(loaded));
}

/* It lasts until a catalog is next read. */
static const CachedOptions *find(Relation rel)
{
    Oid relid = RelationGetRelid(rel);

    if (cache == NULL)
        create_cache();

    const CachedOptions *cached = hash_search(cache, &relid, HASH_FIND, NULL);

    while (cached == NULL) {
        CHECK_FOR_INTERRUPTS();
        cached = try_to_load(rel);
    }
    return cached;
}

void options_get(Relation rel, TableOptions *options)
{
    *options = find(rel)->options;
}

List *options_expressions(Relation rel)
{
    List *copies = NIL;
    ListCell *cell;

    foreach (cell, find(rel)->expressions) {
        const OptionExpression *own = lfirst(cell);
        OptionExpression *copy = palloc(sizeof(OptionExpression));

        *copy = *own;
        copy->expr = copyObject(own->expr);
        copy->text = pstrdup(own->text);
        copies = lappend(copies, copy);
    }
    return copies;
}

OptionExpression *options_expression(Relation rel, AttrNumber attnum)
{
    ListCell *cell;

    foreach (cell, options_expressions(rel))
        if (((OptionExpression *)lfirst(cell))->attnum == attnum)
            return lfirst(cell);
    elog(ERROR, "table \"%s\" has no expression %d", RelationGetRelationName(rel), attnum);
}

FormData_pg_attribute options_attribute(Relation rel, AttrNumber attnum)
{
    FormData_pg_attribute attribute;

    if (!attnum_is_expression(attnum)) {
        memcpy(&attribute, TupleDescAttr(RelationGetDescr(rel), attnum - 1),
               ATTRIBUTE_FIXED_PART_SIZE);
        return attribute;
    }

    const OptionExpression *expression = options_expression(rel, attnum);

    return derived_attribute(attnum, expression->type, expression->collation);
}

char *options_column_name(Relation rel, AttrNumber attnum)
{
    return attnum_is_expression(attnum)
               ? options_expression(rel, attnum)->text
               : pstrdup(NameStr(TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attname));
}
