/* Sizes, fills and publishes a join's runtime filters: see join_filters.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compute/vector/nulls.h"
#include "query/exec/block_stream.h"
#include "query/join/join_filters.h"
#include "query/prune/settings.h"

/* A filter that outgrows the cache costs as much as the probe that it saves. */
#define MOST_FILTER_BYTES ((Size)8 * 1024 * 1024)
#define MOST_SPILLED_BYTES ((Size)2 * 1024 * 1024)

typedef struct KeyFilter {
    RuntimeFilter filter;
    const JoinKey *key; /* of the build side */
    bool is_taken;      /* by the probe side */
} KeyFilter;

struct JoinFilters {
    Operator *op;
    int count;
    KeyFilter keys[JOIN_MAX_FILTERS];
    FilterChain untaken;
    Stream *block;
    MemoryContext listed; /* holds the lists of keys */
};

JoinFilters *join_filters_create(Operator *op, const JoinSpec *spec, const JoinKeys *probe,
                                 const JoinKeys *build)
{
    JoinFilters *filters = palloc0(sizeof(JoinFilters));

    filters->op = op;
    if (join_keeps_probe(spec->kind))
        return filters;
    for (int k = 0; k < build->count && filters->count < JOIN_MAX_FILTERS; k++) {
        const OpExpr *clause = list_nth(spec->keys, k);
        KeyFilter *own = &filters->keys[filters->count];

        if (build->keys[k].matches_null)
            continue;
        filters->count++;
        own->key = &build->keys[k];
        own->filter = (RuntimeFilter){
            .column_type = probe->keys[k].type,
            .key_type = build->keys[k].type,
            .equality = clause->opno,
            .collation = clause->inputcollid,
            .of_integers = vector_hash_is_identity(clause->opno, clause->inputcollid)};

        /* It still gets this process's keys: the others may have begun under another setting. */
        if (!scan_pruning_enabled)
            continue;
        own->is_taken = stream_push_filter(op->outer, probe->keys[k].column,
                                           (FilterRequest){&own->filter, false});
        if (!own->is_taken)
            filter_chain_add(&filters->untaken, probe->keys[k].column, &own->filter);
    }
    filters->block = block_stream_create(op->inner->width);
    filters->listed =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta join keys", ALLOCSET_SMALL_SIZES);
    return filters;
}

void join_filters_init_shared(SharedFilters *shared)
{
    SpinLockInit(&shared->lock);
    pg_atomic_init_u32(&shared->next_block, 0);
}

static AreaRef allocate_bits(const WorkArea *area, Size bytes)
{
    AreaRef bits = work_area_allocate(area, bytes);

    memset(work_area_address(area, bits), 0, bytes);
    return bits;
}

static SharedFilter shared_form(const RuntimeFilter *filter, AreaRef bits)
{
    return (SharedFilter){true, filter->low, filter->high, filter->form, filter->word_mask, bits};
}

static void adopt(RuntimeFilter *filter, const SharedFilter *shared, const WorkArea *area)
{
    filter->low = shared->low;
    filter->high = shared->high;
    filter->form = shared->form;
    filter->word_mask = shared->word_mask;
    filter->bits = shared->bits ? work_area_address(area, shared->bits) : NULL;
}

void join_filters_plan(JoinFilters *filters, SharedFilters *shared, const RowStore *store)
{
    Operator *op = filters->op;
    Size most_bytes = Min(grant_floor(&op->grant), MOST_FILTER_BYTES);

    for (int i = 0; i < filters->count; i++) {
        RuntimeFilter filter = filters->keys[i].filter;
        AreaRef bits = 0;

        if (!filters->keys[i].is_taken)
            continue;
        filter.low = PG_INT64_MIN;
        filter.high = PG_INT64_MAX;
        filter.form = BITS_NONE;
        if (!filter.of_integers ||
            row_store_bounds(store, filters->keys[i].key->column, &filter.low, &filter.high))
            bits = allocate_bits(&op->area, runtime_filter_size(&filter, store->rows, most_bytes));
        shared->filters[i] = shared_form(&filter, bits);
    }
}

/* Returns the words of the keys, and narrows the rows to those that have one. */
static const uint64 *add_keys(KeyFilter *own, Stream *build, Selection *rows, uint16 *buffer,
                              bool with_others)
{
    const Vector *vector = stream_column(build, own->key->column, rows);

    *rows = nulls_select(vector, *rows, false, buffer);

    const uint64 *words = vector_hasher_words(own->key->hasher, vector, *rows);

    runtime_filter_add(&own->filter, words, *rows, with_others);
    return words;
}

void join_filters_fill(JoinFilters *filters, SharedFilters *shared, const RowStore *store,
                       bool with_others)
{
    uint16 buffer[VECTOR_ROWS];
    bool has_bits = false;

    for (int i = 0; i < filters->count; i++) {
        adopt(&filters->keys[i].filter, &shared->filters[i], &filters->op->area);
        has_bits |= shared->filters[i].bits != 0;
    }
    while (has_bits) {
        int b = (int)pg_atomic_add_fetch_u32(&shared->next_block, 1);

        if (b > store->block_count)
            break;
        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < filters->count; i++) {
            Selection rows = block_stream_show(filters->block, store->blocks[b]);

            if (shared->filters[i].bits)
                add_keys(&filters->keys[i], filters->block, &rows, buffer, with_others);
        }
    }
}

void join_filters_begin_spilled(JoinFilters *filters, SharedFilters *shared)
{
    Operator *op = filters->op;
    Size most_bytes = Min(grant_floor(&op->grant), MOST_SPILLED_BYTES);

    for (int i = 0; i < filters->count; i++) {
        RuntimeFilter *filter = &filters->keys[i].filter;
        AreaRef bits = allocate_bits(&op->area, runtime_filter_size_ahead(filter, most_bytes));

        filter->low = filter->of_integers ? PG_INT64_MAX : PG_INT64_MIN;
        filter->high = filter->of_integers ? PG_INT64_MIN : PG_INT64_MAX;
        SpinLockAcquire(&shared->lock);
        if (!shared->filters[i].is_built)
            shared->filters[i] = shared_form(filter, bits);

        SharedFilter agreed = shared->filters[i];

        SpinLockRelease(&shared->lock);
        if (agreed.bits != bits)
            work_area_free(&op->area, bits);
        adopt(filter, &agreed, &op->area);
    }
}

void join_filters_add_spilled(JoinFilters *filters, Stream *build, Selection rows)
{
    uint16 buffer[VECTOR_ROWS];

    for (int i = 0; i < filters->count; i++) {
        RuntimeFilter *filter = &filters->keys[i].filter;
        Selection keyed = rows;
        const uint64 *words =
            add_keys(&filters->keys[i], build, &keyed, buffer, filters->op->parallel != NULL);

        for (int j = 0; filter->of_integers && j < keyed.count; j++) {
            int64 key = (int64)words[selection_row(&keyed, j)];

            filter->low = Min(filter->low, key);
            filter->high = Max(filter->high, key);
        }
    }
}

void join_filters_end_spilled(JoinFilters *filters, SharedFilters *shared)
{
    SpinLockAcquire(&shared->lock);
    for (int i = 0; i < filters->count; i++) {
        shared->filters[i].low = Min(shared->filters[i].low, filters->keys[i].filter.low);
        shared->filters[i].high = Max(shared->filters[i].high, filters->keys[i].filter.high);
    }
    SpinLockRelease(&shared->lock);
}

/* Values by reference stay in the store, but for decimals. */
static int list_stored_keys(JoinFilters *filters, const KeyFilter *own, const RowStore *store,
                            Datum *keys)
{
    int count = 0;

    for (int b = 1; b <= store->block_count; b++) {
        Selection rows = block_stream_show(filters->block, store->blocks[b]);
        const Vector *vector = stream_column(filters->block, own->key->column, &rows);
        DecimalBuffer *decimals =
            vector->form == VECTOR_DECIMAL ? palloc(rows.count * sizeof(DecimalBuffer)) : NULL;

        for (int row = 0; row < rows.count; row++) {
            if (!vector_is_null(vector, row))
                keys[count++] = vector_datum(vector, row, decimals ? &decimals[row] : NULL);
        }
    }
    return count;
}

/* Pruning sorts the keys, which is quick if they come in order from a bitmap. */
static void list_keys(JoinFilters *filters, KeyFilter *own, const RowStore *store)
{
    MemoryContext caller = MemoryContextSwitchTo(filters->listed);
    Datum *keys = palloc(store->rows * sizeof(Datum));
    int count = runtime_filter_list(&own->filter, keys);

    own->filter.keys = keys;
    own->filter.key_count = count >= 0 ? count : list_stored_keys(filters, own, store, keys);
    MemoryContextSwitchTo(caller);
}

void join_filters_publish(JoinFilters *filters, SharedFilters *shared, const RowStore *store)
{
    for (int i = 0; i < filters->count; i++) {
        KeyFilter *own = &filters->keys[i];

        if (!shared->filters[i].is_built)
            continue;
        adopt(&own->filter, &shared->filters[i], &filters->op->area);
        own->filter.key_count = -1;
        if (store && store->rows <= FILTER_LISTED_KEYS)
            list_keys(filters, own, store);
        own->filter.is_ready = true;
    }
}

static const Vector *probe_column(void *stream, int column, const Selection *needed)
{
    return stream_column(stream, column, needed);
}

Selection join_filters_apply(JoinFilters *filters, Stream *probe, Selection rows)
{
    return filter_chain_apply(&filters->untaken, rows, probe_column, probe);
}

void join_filters_withdraw(JoinFilters *filters)
{
    for (int i = 0; i < filters->count; i++)
        filters->keys[i].filter.is_ready = false;
    if (filters->listed)
        MemoryContextReset(filters->listed);
}

void join_filters_free(JoinFilters *filters, SharedFilters *shared)
{
    for (int i = 0; i < filters->count; i++) {
        work_area_free(&filters->op->area, shared->filters[i].bits);
        shared->filters[i] = (SharedFilter){0};
    }
}
