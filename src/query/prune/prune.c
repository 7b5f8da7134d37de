/* Evaluates predicates over zone maps, in three-valued logic: see prune.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "query/prune/bloom_dict_probe.h"
#include "query/prune/prune.h"
#include "query/prune/settings.h"

typedef enum BucketVerdict {
    BUCKET_UNTESTED,
    BUCKET_POSSIBLE,
    BUCKET_PRUNED
} BucketVerdict;

struct Pruner {
    ZoneCache *view;
    OperandBinder binder;
    void *binder_arg;
    MemoryContext scan_context;
    uint64 scan;       /* counts rescans, from 1 */
    List *quals;       /* a Predicate for each */
    QualSet *required; /* for each: those that must be proven before it is tested */
    bool quals_prune;
    List *unbound;
    List *restrictions; /* more Predicates, for this scan alone */
    uint8 *verdicts;    /* likewise: a BucketVerdict for each bucket, or NULL */
};

/* What a test may look at. */
typedef struct Probe {
    int vector;
    EntryReader *dictionaries; /* or NULL */
    uint32 rows;
    const ZoneCacheColumn *null_column; /* if set, it is all NULL, and nothing else is known */
} Probe;

Pruner *pruner_create(ZoneCache *view, List *quals, Index varno, OperandBinder binder, void *arg)
{
    Pruner *pruner = palloc0(sizeof(Pruner));
    ListCell *cell;

    pruner->view = view;
    pruner->binder = binder;
    pruner->binder_arg = arg;
    pruner->scan = 1;
    pruner->scan_context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta operands", ALLOCSET_SMALL_SIZES);
    pruner->required = palloc0(sizeof(QualSet) * list_length(quals));
    if (scan_pruning_enabled)
        pruner->quals = predicates_build(quals, varno, view);
    foreach (cell, pruner->quals)
        pruner->quals_prune |= ((Predicate *)lfirst(cell))->kind != PREDICATE_OPAQUE;
    return pruner;
}

void pruner_require(Pruner *pruner, int qual, QualSet earlier)
{
    pruner->required[qual] = earlier;
}

List *pruner_unbound(const Pruner *pruner)
{
    return pruner->unbound;
}

void pruner_rescan(Pruner *pruner)
{
    pruner->scan++;
    pruner->restrictions = NIL;
    pruner->unbound = NIL;
    pruner->verdicts = NULL;
    MemoryContextReset(pruner->scan_context);
}

bool pruner_active(const Pruner *pruner)
{
    return pruner->quals_prune || pruner->restrictions != NIL;
}

bool pruner_uses(const Pruner *pruner, int qual)
{
    return qual < list_length(pruner->quals) &&
           ((Predicate *)list_nth(pruner->quals, qual))->kind != PREDICATE_OPAQUE;
}

MemoryContext pruner_scan_context(const Pruner *pruner)
{
    return pruner->scan_context;
}

void pruner_restrict(Pruner *pruner, const ZoneComparison *criterion)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner->scan_context);
    Predicate *predicate = palloc(sizeof(Predicate));

    *predicate = (Predicate){.kind = PREDICATE_COMPARE,
                             .column = criterion->column,
                             .criterion = *criterion,
                             .bound_in = pruner->scan};
    pruner->restrictions = lappend(pruner->restrictions, predicate);
    pruner->verdicts = NULL;
    MemoryContextSwitchTo(previous);
}

static bool bind_operand(Pruner *pruner, Predicate *predicate)
{
    if (list_member_ptr(pruner->unbound, predicate))
        return false;

    MemoryContext previous = MemoryContextSwitchTo(pruner->scan_context);
    bool bound = pruner->binder(predicate, pruner->binder_arg);

    if (bound)
        predicate->bound_in = pruner->scan;
    else
        pruner->unbound = lappend(pruner->unbound, predicate);
    MemoryContextSwitchTo(previous);
    return bound;
}

static bool is_absent(Pruner *pruner, ZoneComparison *criterion, const Probe *probe)
{
    if (probe->dictionaries == NULL)
        return !zone_comparison_in_bloom(criterion, pruner->view->segment, pruner->scan_context);

    /* Values that are not by reference are tested faster than their dictionary is decoded. */
    if (criterion->column->column.info.by_value)
        return false;

    ChunkReader *chunk = entry_reader_chunk(probe->dictionaries, criterion->column->column.attnum);
    Dictionary *dictionary = chunk ? chunk_dictionary(chunk) : NULL;

    return dictionary != NULL && !zone_comparison_in_dictionary(criterion, dictionary, probe->rows);
}

static const Zone *probed_zone(Pruner *pruner, ZoneCacheColumn *column, const Probe *probe)
{
    static const Zone only_nulls = {.rows = 1, .nulls = 1};

    if (probe->null_column == NULL)
        return zone_cache_zone(pruner->view, column, probe->vector);
    return column == probe->null_column ? &only_nulls : NULL;
}

static Tristate test_column(Pruner *pruner, Predicate *predicate, const Probe *probe)
{
    const Zone *zone = probed_zone(pruner, predicate->column, probe);
    ZoneComparison *criterion = &predicate->criterion;

    if (predicate->kind == PREDICATE_IS_NULL)
        return (zone == NULL || zone->nulls > 0 ? MAY_BE_TRUE : 0) |
               (zone == NULL || zone->nulls < zone->rows ? MAY_BE_FALSE : 0);
    if (predicate->kind == PREDICATE_LIKE || predicate->kind == PREDICATE_STARTS_WITH)
        return prefix_outcomes(zone, predicate->prefix, predicate->prefix_length,
                               predicate->prefix_decides);

    Tristate outcomes = zone_comparison_outcomes(criterion, zone, false);

    if (probe->vector == WHOLE_SEGMENT && (outcomes & MAY_BE_TRUE) && outcomes != MAY_BE_TRUE &&
        zone_comparison_is_lookup(criterion) && is_absent(pruner, criterion, probe))
        return zone_comparison_outcomes(criterion, zone, true);
    return outcomes;
}

static Tristate test(Pruner *pruner, Predicate *predicate, const Probe *probe);

static Tristate test_children(Pruner *pruner, Predicate *predicate, const Probe *probe)
{
    bool is_and = predicate->kind == PREDICATE_AND;
    Tristate decided = is_and ? MAY_BE_FALSE : MAY_BE_TRUE;
    Tristate outcomes = tristate_not(decided);
    ListCell *cell;

    check_stack_depth();
    foreach (cell, predicate->children) {
        Tristate child = test(pruner, lfirst(cell), probe);

        outcomes = is_and ? tristate_and(outcomes, child) : tristate_or(outcomes, child);
        if (outcomes == decided)
            break;
    }
    return outcomes;
}

static Tristate test(Pruner *pruner, Predicate *predicate, const Probe *probe)
{
    if (predicate->kind == PREDICATE_OPAQUE)
        return MAY_BE_ANYTHING;
    if (predicate->kind == PREDICATE_AND || predicate->kind == PREDICATE_OR)
        return test_children(pruner, predicate, probe);
    if (predicate->kind == PREDICATE_MAP) {
        Tristate child = test(pruner, linitial(predicate->children), probe);

        return (child & MAY_BE_TRUE ? predicate->map[0] : 0) |
               (child & MAY_BE_FALSE ? predicate->map[1] : 0) |
               (child & MAY_BE_NULL ? predicate->map[2] : 0);
    }
    if (predicate->operand != NULL && predicate->bound_in != pruner->scan &&
        !bind_operand(pruner, predicate))
        return MAY_BE_ANYTHING;
    return predicate->fixed ? predicate->fixed : test_column(pruner, predicate, probe);
}

/* Adds to the proven quals, which it does not test again. */
static bool test_all(Pruner *pruner, const Probe *probe, QualSet *proven)
{
    ListCell *cell;

    foreach (cell, pruner->quals) {
        int place = foreach_current_index(cell);
        QualSet bit = place < 64 ? UINT64CONST(1) << place : 0;

        if ((*proven & bit) || (pruner->required[place] & ~*proven))
            continue;

        Tristate outcomes = test(pruner, lfirst(cell), probe);

        if (!(outcomes & MAY_BE_TRUE))
            return false;
        if (outcomes == MAY_BE_TRUE)
            *proven |= bit;
    }
    foreach (cell, pruner->restrictions)
        if (!(test(pruner, lfirst(cell), probe) & MAY_BE_TRUE))
            return false;
    return true;
}

static bool test_in_scratch(Pruner *pruner, Probe probe, QualSet *proven)
{
    MemoryContext previous = MemoryContextSwitchTo(pruner->view->scratch);
    bool possible = test_all(pruner, &probe, proven);

    MemoryContextSwitchTo(previous);
    return possible;
}

bool pruner_admit_segment(Pruner *pruner, const Entry *entry, QualSet *proven)
{
    zone_cache_open(pruner->view, entry);
    return test_in_scratch(pruner, (Probe){.vector = WHOLE_SEGMENT}, proven);
}

static bool test_bucket(Pruner *pruner, const MorselQueue *agenda, int bucket)
{
    const Entry *summary = &agenda->buckets[bucket].summary;
    QualSet proven = 0;

    if (summary->kind != ENTRY_SUMMARY)
        return true;
    if (pruner->verdicts == NULL)
        pruner->verdicts =
            MemoryContextAllocZero(pruner->scan_context, agenda->header->bucket_count);
    if (pruner->verdicts[bucket] == BUCKET_UNTESTED)
        pruner->verdicts[bucket] =
            pruner_admit_segment(pruner, summary, &proven) ? BUCKET_POSSIBLE : BUCKET_PRUNED;
    return pruner->verdicts[bucket] == BUCKET_POSSIBLE;
}

bool pruner_admit(Pruner *pruner, const MorselQueue *agenda, int entry, QualSet *proven)
{
    int bucket = agenda->items[entry].bucket;

    *proven = 0;
    list_free(pruner->unbound);
    pruner->unbound = NIL;
    if (bucket == NO_BUCKET || !pruner_active(pruner))
        return true;
    return test_bucket(pruner, agenda, bucket) &&
           pruner_admit_segment(pruner, &agenda->entries[entry], proven);
}

uint64 pruner_test_vectors(Pruner *pruner, QualSet proven, QualSet *proven_in_vector)
{
    int count = segment_vectors(pruner->view->entry);
    uint64 vectors = 0;

    for (int v = 0; v < count; v++) {
        proven_in_vector[v] = proven;
        if (test_in_scratch(pruner, (Probe){.vector = v}, &proven_in_vector[v]))
            vectors |= UINT64CONST(1) << v;
    }
    return vectors;
}

bool pruner_test_dictionaries(Pruner *pruner, EntryReader *reader, QualSet proven, uint32 rows)
{
    return test_in_scratch(pruner, (Probe){WHOLE_SEGMENT, reader, rows, NULL}, &proven);
}

bool pruner_rejects_nulls(Pruner *pruner, const ZoneCacheColumn *column)
{
    QualSet proven = 0;

    return !test_in_scratch(pruner, (Probe){.null_column = column}, &proven);
}
