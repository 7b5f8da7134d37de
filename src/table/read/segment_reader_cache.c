/* Keeps a few readers between statements, so that fetching a row allocates nothing. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/read/segment_reader_cache.h"

#define CACHE_SIZE 8

/* A reader that has met large values gives its memory back. */
#define MOST_KEPT_BYTES ((Size)8 * 1024 * 1024)

typedef struct CachedReader {
    Oid relid;         /* invalid once the table may have changed */
    uint64 generation; /* of the open segment, or 0 */
    uint32 placement;  /* a transaction can outlast the copy of its data that it opened */
    uint64 last_used;
    MemoryContext memory;
    SegmentReader *reader;
} CachedReader;

static CachedReader cache[CACHE_SIZE];
static uint64 uses;
static uint64 uses_at_last_end;

static void forget_table(Datum arg, Oid relid)
{
    for (int i = 0; i < CACHE_SIZE; i++)
        if (!OidIsValid(relid) || cache[i].relid == relid)
            cache[i].relid = InvalidOid;
}

static void empty(CachedReader *cached)
{
    if (cached->reader)
        segment_reader_close(cached->reader);
    if (cached->memory)
        MemoryContextDelete(cached->memory);
    *cached = (CachedReader){0};
}

/* After an error a reader may be halfway through anything. */
static void release_all(bool failed)
{
    if (uses == uses_at_last_end)
        return;
    for (int i = 0; i < CACHE_SIZE; i++) {
        CachedReader *cached = &cache[i];

        if (cached->last_used <= uses_at_last_end)
            continue;
        if (failed || cached->reader == NULL ||
            MemoryContextMemAllocated(cached->memory, true) > MOST_KEPT_BYTES) {
            empty(cached);
        } else {
            segment_reader_close(cached->reader);
            cached->generation = 0;
        }
    }
    uses_at_last_end = uses;
}

void segment_reader_cache_at_xact(XactEvent event)
{
    release_all(event == XACT_EVENT_ABORT || event == XACT_EVENT_PARALLEL_ABORT);
}

void segment_reader_cache_at_subxact(SubXactEvent event, SubTransactionId subxact)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        release_all(true);
}

void segment_reader_cache_init(void)
{
    CacheRegisterRelcacheCallback(forget_table, 0);
}

static CachedReader *find_reader(Relation rel)
{
    CachedReader *oldest = &cache[0];

    for (int i = 0; i < CACHE_SIZE; i++) {
        if (cache[i].relid == RelationGetRelid(rel))
            return &cache[i];
        if (cache[i].last_used < oldest->last_used)
            oldest = &cache[i];
    }
    empty(oldest);
    oldest->memory = AllocSetContextCreate(TopMemoryContext, "append_delta cached reader",
                                           ALLOCSET_DEFAULT_SIZES);

    MemoryContext old = MemoryContextSwitchTo(oldest->memory);

    oldest->reader = segment_reader_create(CreateTupleDescCopyConstr(RelationGetDescr(rel)));
    oldest->relid = RelationGetRelid(rel);
    MemoryContextSwitchTo(old);
    return oldest;
}

SegmentReader *segment_reader_cache_get(Relation rel, const Entry *entry)
{
    CachedReader *cached = find_reader(rel);

    cached->last_used = ++uses;
    if (cached->generation != entry->generation || cached->placement != entry->placement) {
        cached->generation = 0;
        segment_reader_open(cached->reader, rel, entry);
        cached->generation = entry->generation;
        cached->placement = entry->placement;
    }
    return cached->reader;
}
