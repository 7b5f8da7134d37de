/* Each backend's cache of parsed options. */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "storage/relation/option_parse.h"
#include "storage/relation/options.h"

typedef struct CachedOptions {
    Oid relid;
    TableOptions options;
} CachedOptions;

static HTAB *cache;
static uint64 invalidations;

static void forget(Datum arg, Oid relid)
{
    invalidations++;
    if (OidIsValid(relid)) {
        hash_search(cache, &relid, HASH_REMOVE, NULL);
        return;
    }

    HASH_SEQ_STATUS scan;

    hash_seq_init(&scan, cache);
    for (CachedOptions *cached; (cached = hash_seq_search(&scan)) != NULL;)
        hash_search(cache, &cached->relid, HASH_REMOVE, NULL);
}

static void create_cache(void)
{
    HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CachedOptions)};

    cache = hash_create("append_delta options", 16, &control, HASH_ELEM | HASH_BLOBS);
    CacheRegisterRelcacheCallback(forget, (Datum)0);
}

static void load(Relation rel, TableOptions *options)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta options", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    /* Core gives the transient table of a rewrite the original's reloptions and column names. */
    option_parse(option_list_load(RelationGetRelid(rel)), RelationGetDescr(rel), options);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

void options_get(Relation rel, TableOptions *options)
{
    Oid relid = RelationGetRelid(rel);

    if (cache == NULL)
        create_cache();

    CachedOptions *cached = hash_search(cache, &relid, HASH_FIND, NULL);

    if (cached != NULL) {
        *options = cached->options;
        return;
    }

    /* Reading the catalogs can deliver the news that what was read first is already stale. */
    uint64 before = invalidations;

    load(rel, options);
    if (invalidations == before) {
        cached = hash_search(cache, &relid, HASH_ENTER, NULL);
        cached->options = *options;
    }
}
