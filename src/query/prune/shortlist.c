/* Prunes the cache's groups as the scan would prune buckets. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "query/prune/prune.h"
#include "query/prune/shortlist.h"

/* Up to this many segments are tested faster than the summaries of all buckets are copied. */
#define FEW_ENTRIES 256

typedef struct Request {
    Relation rel;
    List *quals;
    Index varno;
    int most;
    Shortlist *result;
} Request;

static bool bind_constant(Predicate *predicate, void *arg)
{
    const Const *operand = (const Const *)predicate->operand;

    if (IsA(operand, Const))
        predicate_bind(predicate, operand->constvalue, operand->constisnull);
    return IsA(operand, Const);
}

/* Returns how many entries the admitted groups have. */
static int admit_groups(const Request *request, const CachedEntries *cached, bool *admitted)
{
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "append_delta shortlist",
                                                  ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    Pruner *pruner = pruner_create(zone_cache_create(request->rel), request->quals, request->varno,
                                   bind_constant, NULL);
    int count = 0;

    for (int g = 0; g < cached->group_count; g++) {
        CHECK_FOR_INTERRUPTS();
        admitted[g] = pruner_admit_group(pruner, &cached->groups[g]);
        count += admitted[g] ? cached->groups[g].count : 0;
    }
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
    return count;
}

static void list_entries(const CachedEntries *cached, void *arg)
{
    const Request *request = arg;
    bool *admitted = palloc(cached->group_count * sizeof(bool));
    int left = admit_groups(request, cached, admitted);
    int taken = Min(left, request->most);
    EntrySnapshot *visible = palloc0(sizeof(EntrySnapshot));
    int64 passed = 0;

    visible->entries = palloc_extended(taken * sizeof(Entry), MCXT_ALLOC_HUGE);
    for (int g = 0; g < cached->group_count; g++) {
        const ZoneGroup *group = &cached->groups[g];

        if (!admitted[g])
            continue;
        for (int64 next; visible->count < taken &&
                         (next = (int64)visible->count * left / taken - passed) < group->count;)
            visible->entries[visible->count++] = group->entries[next];
        passed += group->count;
    }
    visible->metadata_count = taken > FEW_ENTRIES ? cached->visible->metadata_count : 0;
    visible->metadata = palloc(visible->metadata_count * sizeof(Entry));
    memcpy(visible->metadata, cached->visible->metadata, visible->metadata_count * sizeof(Entry));
    *request->result = (Shortlist){visible, taken > 0 ? (double)left / taken : 1,
                                   cached->visible->count, cached->totals.rows};
    pfree(admitted);
}

bool shortlist_make(Relation rel, Snapshot snapshot, List *quals, Index varno, int most,
                    Shortlist *shortlist)
{
    return entry_cache_visit(rel, snapshot, list_entries,
                             &(Request){rel, quals, varno, most, shortlist});
}
