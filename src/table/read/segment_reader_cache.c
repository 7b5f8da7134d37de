/* Keeps a few decoders between statements, so that fetching a row allocates nothing. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/read/segment_reader_cache.h"

#define FETCHERS 8

/* A decoder that has met large values gives its memory back. */
#define MOST_KEPT_BYTES ((Size)8 * 1024 * 1024)

typedef struct Fetcher {
    Oid relid;         /* invalid once the table may have changed */
    uint64 generation; /* of the open segment, or 0 */
    uint64 last_used;
    MemoryContext memory;
    SegmentReader *decoder;
} Fetcher;

static Fetcher fetchers[FETCHERS];
static uint64 uses;
static uint64 uses_at_last_end;

static void forget_table(Datum arg, Oid relid)
{
    for (int i = 0; i < FETCHERS; i++)
        if (!OidIsValid(relid) || fetchers[i].relid == relid)
            fetchers[i].relid = InvalidOid;
}

static void empty(Fetcher *fetcher)
{
    if (fetcher->decoder)
        segment_reader_close(fetcher->decoder);
    if (fetcher->memory)
        MemoryContextDelete(fetcher->memory);
    *fetcher = (Fetcher){0};
}

/* After an error a decoder may be halfway through anything. */
static void release_all(bool failed)
{
    if (uses == uses_at_last_end)
        return;
    for (int i = 0; i < FETCHERS; i++) {
        Fetcher *fetcher = &fetchers[i];

        if (fetcher->last_used <= uses_at_last_end)
            continue;
        if (failed || fetcher->decoder == NULL ||
            MemoryContextMemAllocated(fetcher->memory, true) > MOST_KEPT_BYTES) {
            empty(fetcher);
        } else {
            segment_reader_close(fetcher->decoder);
            fetcher->generation = 0;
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

static Fetcher *find_fetcher(Relation rel)
{
    Fetcher *oldest = &fetchers[0];

    for (int i = 0; i < FETCHERS; i++) {
        if (fetchers[i].relid == RelationGetRelid(rel))
            return &fetchers[i];
        if (fetchers[i].last_used < oldest->last_used)
            oldest = &fetchers[i];
    }
    empty(oldest);
    oldest->memory =
        AllocSetContextCreate(TopMemoryContext, "append_delta fetcher", ALLOCSET_DEFAULT_SIZES);

    MemoryContext old = MemoryContextSwitchTo(oldest->memory);

    oldest->decoder = segment_reader_create(CreateTupleDescCopyConstr(RelationGetDescr(rel)));
    oldest->relid = RelationGetRelid(rel);
    MemoryContextSwitchTo(old);
    return oldest;
}

SegmentReader *segment_reader_cache_get(Relation rel, const Entry *entry)
{
    Fetcher *fetcher = find_fetcher(rel);

    fetcher->last_used = ++uses;
    if (fetcher->generation != entry->generation) {
        fetcher->generation = 0;
        segment_reader_open(fetcher->decoder, rel, entry);
        fetcher->generation = entry->generation;
    }
    return fetcher->decoder;
}
