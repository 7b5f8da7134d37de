/* Finds, tests and records the matches of one batch: see join_probe.h. */
#include "postgres.h"

#include "miscadmin.h"

#include "compute/vector/nulls.h"
#include "compute/vector/vector_gather.h"
#include "query/join/join_probe.h"
#include "query/join/match_cache.h"

/* What the rows of the join's current batch are. */
typedef enum BatchForm {
    BATCH_IN_PLACE, /* rows of the probe side's batch; `heads` has their matches */
    BATCH_PAIRS,    /* places in `pair_rows` and `pair_ids` */
    BATCH_BUILD     /* the same, with no probe row */
} BatchForm;

typedef enum ProbeStage {
    PROBE_MATCHES,
    PROBE_REST, /* the probe rows that come out for what they have or lack */
    PROBE_DONE
} ProbeStage;

/* What is tested of the rows that an index pairs. Equal hashes do not prove equal keys. */
enum {
    TEST_QUALS,
    TEST_KEYS,
    TEST_BOTH,
    TEST_COUNT
};

/* A probe row with build rows that it has yet to be paired with. */
typedef struct Candidate {
    const uint32 *ids;
    uint32 count;
    uint16 row;
    bool is_whole; /* `ids` is a list from its start */
} Candidate;

typedef struct JoinColumn {
    const Vector *vector;
    uint64 batch;
    GatherRoom *room;
} JoinColumn;

struct JoinProbe {
    Operator *op;
    const JoinSpec *spec;
    JoinKeys *keys;
    int probe_width;
    JoinColumn *columns;
    VectorFilter *tests[TEST_COUNT]; /* NULL where there is nothing to test or no use for it */
    MatchCache cache;

    JoinTable *table;
    BuildFacts facts;
    VectorFilter *test; /* or NULL */

    Stream *side;
    ProbeSlice *slice;
    ProbeStage stage;
    Selection rows;
    Selection found;
    const Selection *cover; /* the rows for which the side's columns are requested, or NULL */
    bool *matched;          /* by row; NULL where the kind has no use for it */
    Candidate *candidates;
    int first_candidate;
    int candidate_end;
    uint32 quota; /* of pairs for each, in the next batch */

    BatchForm form;
    uint64 batch;
    bool has_null_rows;
    Vector mark;

    bool own_matched[VECTOR_ROWS];
    bool mark_nulls[VECTOR_ROWS];
    uint16 found_rows[VECTOR_ROWS];
    uint16 out_rows[VECTOR_ROWS];
    uint16 pair_rows[VECTOR_ROWS];
    uint32 heads[VECTOR_ROWS];
    uint32 pair_ids[VECTOR_ROWS];
};

JoinProbe *join_probe_create(Operator *op, const JoinSpec *spec, JoinKeys *keys, int probe_width)
{
    JoinProbe *probe = palloc(sizeof(JoinProbe));

    memset(probe, 0, offsetof(JoinProbe, own_matched));
    probe->op = op;
    probe->spec = spec;
    probe->keys = keys;
    probe->probe_width = probe_width;
    probe->columns = palloc0(op->width * sizeof(JoinColumn));
    probe->stage = PROBE_DONE;
    probe->cache.context = operator_memory(op);

    /* Compiling checks the right to execute, which must not depend on the data. */
    if (spec->quals != NIL)
        probe->tests[TEST_QUALS] = vector_filter_compile(spec->quals, &op->scan.ss.ps, &op->input);
    probe->tests[TEST_BOTH] = vector_filter_compile(
        list_concat(join_spec_key_quals(spec), spec->quals), &op->scan.ss.ps, &op->input);
    if (keys->count == 1 && !keys->is_identity && !keys->keys[0].matches_null)
        probe->tests[TEST_KEYS] =
            spec->quals == NIL
                ? probe->tests[TEST_BOTH]
                : vector_filter_compile(join_spec_key_quals(spec), &op->scan.ss.ps, &op->input);
    return probe;
}

void join_probe_rescan(JoinProbe *probe)
{
    probe->stage = PROBE_DONE;
    for (int i = 0; i < TEST_COUNT; i++) {
        if (probe->tests[i])
            vector_filter_rescan(probe->tests[i]);
    }
}

void join_probe_use(JoinProbe *probe, JoinTable *table, BuildFacts facts)
{
    probe->table = table;
    probe->facts = facts;
    match_cache_forget(&probe->cache);
    if (table->index.lists && !probe->candidates)
        probe->candidates =
            MemoryContextAlloc(operator_memory(probe->op), VECTOR_ROWS * sizeof(Candidate));
}

static void begin_batch(JoinProbe *probe, BatchForm form, bool has_null_rows)
{
    probe->form = form;
    probe->has_null_rows = has_null_rows;
    probe->batch++;
}

static void list_candidates(JoinProbe *probe)
{
    const uint32 *lists = probe->table->index.lists;

    for (int i = 0; i < probe->found.count; i++) {
        int row = selection_row(&probe->found, i);
        uint32 head = probe->heads[row];
        const uint32 *list = &lists[head & INDEX_LIST ? head & ~INDEX_LIST : 0];

        probe->candidates[i] = head & INDEX_LIST ? (Candidate){list + 1, list[0], row, true}
                                                 : (Candidate){&probe->heads[row], 1, row, false};
    }
    probe->first_candidate = 0;
    probe->candidate_end = probe->found.count;
    probe->quota = join_tests_probe(probe->spec->kind) ? 1 : VECTOR_ROWS;
}

static int search_cache(JoinProbe *probe, const Vector *keys)
{
    uint16 buffer[VECTOR_ROWS];
    Selection keyed = nulls_select(keys, probe->rows, false, buffer);
    Selection unseen = match_cache_select_new(&probe->cache, keys, keyed, probe->out_rows);
    const uint64 *words = join_keys_words_of(probe->keys, keys, unseen);
    Selection found = {
        join_index_lookup(&probe->table->index, words, unseen, probe->heads, probe->found_rows),
        probe->found_rows};

    if (found.count > 0) {
        probe->cover = &probe->rows;
        begin_batch(probe, BATCH_IN_PLACE, false);
        match_cache_learn(&probe->cache, keys,
                          vector_filter_apply(probe->tests[TEST_KEYS], &found, NULL), probe->heads);
    }
    return match_cache_lookup(&probe->cache, keys, keyed, probe->heads, probe->found_rows);
}

/* Fills `heads` and `found_rows`, and chooses the test that the pairs have yet to pass. */
static int find_matches(JoinProbe *probe)
{
    const JoinIndex *index = &probe->table->index;

    if (probe->tests[TEST_KEYS] && !index->lists) {
        const Vector *keys = stream_column(probe->side, probe->keys->keys[0].column, &probe->rows);

        if (match_cache_suits(keys)) {
            probe->test = probe->tests[TEST_QUALS];
            return search_cache(probe, keys);
        }
    }
    probe->test = probe->tests[index->shared->kind == INDEX_HASHED ? TEST_BOTH : TEST_QUALS];

    Selection keyed = probe->rows;
    const uint64 *words = join_keys_words(probe->keys, probe->side, &keyed);

    return join_index_lookup(index, words, keyed, probe->heads, probe->found_rows);
}

void join_probe_start(JoinProbe *probe, Stream *side, Selection rows, ProbeSlice *slice)
{
    JoinKind kind = probe->spec->kind;

    probe->side = side;
    probe->slice = slice;
    probe->stage = PROBE_MATCHES;
    probe->rows = rows;

    int count = find_matches(probe);

    probe->found = count == rows.count ? rows : (Selection){count, probe->found_rows};
    probe->matched = NULL;
    if (slice)
        probe->matched = slice->matched;
    else if (join_keeps_probe(kind) || kind == JOIN_KIND_SEMI)
        probe->matched = memset(probe->own_matched, false, selection_end(&rows));
    if (probe->table->index.lists)
        list_candidates(probe);
}

static void refuse_second_match(void)
{
    ereport(ERROR, (errcode(ERRCODE_CARDINALITY_VIOLATION),
                    errmsg("more than one row returned by a subquery used as an expression")));
}

/* Narrows the matches to those that are the first of their build row, where that matters. */
static Selection flag_build_rows(JoinProbe *probe, const uint32 *ids, Selection matches)
{
    uint8 *flags = probe->table->flags;
    int count = 0;

    if (probe->spec->kind != JOIN_KIND_RIGHT_SEMI && !probe->spec->is_single) {
        /* Not writing what is there already keeps the cache lines shared. */
        for (int i = 0; i < matches.count; i++) {
            if (!flags[ids[selection_row(&matches, i)]])
                flags[ids[selection_row(&matches, i)]] = true;
        }
        return matches;
    }
    for (int i = 0; i < matches.count; i++) {
        int place = selection_row(&matches, i);
        uint8 *flag = &flags[ids[place]];

        if (!*flag && !__atomic_exchange_n(flag, true, __ATOMIC_RELAXED))
            probe->out_rows[count++] = (uint16)place;
        else if (probe->spec->is_single)
            refuse_second_match();
    }
    return (Selection){count, probe->out_rows};
}

/* Tests and records the candidates of the current batch, and returns those that come out. */
static Selection settle(JoinProbe *probe, Selection matches)
{
    JoinKind kind = probe->spec->kind;
    bool in_place = probe->form == BATCH_IN_PLACE;
    bool is_single = probe->spec->is_single && kind == JOIN_KIND_LEFT;

    if (probe->test && matches.count > 0)
        matches = vector_filter_apply(probe->test, &matches, NULL);
    for (int i = 0; probe->matched && i < matches.count; i++) {
        int place = selection_row(&matches, i);
        bool *matched = &probe->matched[in_place ? place : probe->pair_rows[place]];

        if (unlikely(is_single && *matched))
            refuse_second_match();
        *matched = true;
    }
    if (join_flags_build(kind))
        matches = flag_build_rows(probe, in_place ? probe->heads : probe->pair_ids, matches);
    if (join_tests_probe(kind) || kind == JOIN_KIND_RIGHT_ANTI || kind == JOIN_KIND_RIGHT_MARK)
        matches.count = 0;
    return matches;
}

/* A build row that is only tested is done with once it has a match, and so is a list of them. */
static int pair_unflagged(JoinProbe *probe, Candidate *candidate, uint32 taken, int count)
{
    const uint8 *flags = probe->table->flags;
    int before = count;

    for (uint32 i = 0; i < taken; i++) {
        probe->pair_rows[count] = candidate->row;
        probe->pair_ids[count] = candidate->ids[i];
        count += !flags[candidate->ids[i]];
    }
    candidate->is_whole &= count == before;
    return count;
}

/* All the matches of one probe row after another. */
static int pair_all(JoinProbe *probe)
{
    bool skips_flagged = join_tests_build(probe->spec->kind);
    int count = 0;

    while (probe->first_candidate < probe->candidate_end && count < VECTOR_ROWS) {
        Candidate *candidate = &probe->candidates[probe->first_candidate];
        uint32 taken = Min(candidate->count, (uint32)(VECTOR_ROWS - count));

        if (skips_flagged) {
            count = pair_unflagged(probe, candidate, taken, count);
        } else {
            for (uint32 i = 0; i < taken; i++, count++) {
                probe->pair_rows[count] = candidate->row;
                probe->pair_ids[count] = candidate->ids[i];
            }
        }
        candidate->ids += taken;
        candidate->count -= taken;
        if (candidate->count > 0)
            continue;
        if (skips_flagged && candidate->is_whole)
            probe->table->index.lists[probe->heads[candidate->row] & ~INDEX_LIST] = 0;
        probe->first_candidate++;
    }
    return count;
}

/* A few matches of every probe row that has none yet, and twice as many the next time. */
static int pair_some(JoinProbe *probe)
{
    int left = 0;
    int count = 0;

    for (int i = 0; i < probe->candidate_end; i++) {
        probe->candidates[left] = probe->candidates[i];
        left += probe->candidates[i].count > 0 && !probe->matched[probe->candidates[i].row];
    }
    probe->candidate_end = left;
    probe->quota = Min(probe->quota, (uint32)(VECTOR_ROWS / Max(left, 1)));
    for (int c = 0; c < left; c++) {
        Candidate *candidate = &probe->candidates[c];
        uint32 taken = Min(candidate->count, probe->quota);

        for (uint32 i = 0; i < taken; i++, count++) {
            probe->pair_rows[count] = candidate->row;
            probe->pair_ids[count] = candidate->ids[i];
        }
        candidate->ids += taken;
        candidate->count -= taken;
    }
    probe->quota *= 2;
    return count;
}

static Selection select_matched(JoinProbe *probe, bool wanted)
{
    int count = 0;

    for (int i = 0; i < probe->rows.count; i++) {
        int row = selection_row(&probe->rows, i);

        probe->out_rows[count] = (uint16)row;
        count += probe->matched[row] == wanted;
    }
    return count == probe->rows.count ? probe->rows : (Selection){count, probe->out_rows};
}

/* An outer join whose matches are in place gives them with the rest, as one batch. */
static bool gives_matches_with_rest(const JoinProbe *probe)
{
    return join_keeps_probe(probe->spec->kind) && !probe->table->index.lists && !probe->slice;
}

static Selection rest_of_batch(JoinProbe *probe)
{
    JoinKind kind = probe->spec->kind;

    begin_batch(probe, BATCH_IN_PLACE, true);
    if (kind == JOIN_KIND_SEMI || kind == JOIN_KIND_ANTI)
        return select_matched(probe, kind == JOIN_KIND_SEMI);
    for (int i = 0; i < probe->rows.count; i++) {
        int row = selection_row(&probe->rows, i);

        probe->heads[row] = probe->matched[row] ? probe->heads[row] : NULL_ROW;
    }
    return kind == JOIN_KIND_MARK || gives_matches_with_rest(probe) ? probe->rows
                                                                    : select_matched(probe, false);
}

bool join_probe_next(JoinProbe *probe, Selection *rows)
{
    JoinKind kind = probe->spec->kind;

    if (probe->stage == PROBE_MATCHES && probe->table->index.lists) {
        int count = join_tests_probe(kind) ? pair_some(probe) : pair_all(probe);

        probe->cover = join_keeps_probe(kind) ? &probe->rows : &probe->found;
        begin_batch(probe, BATCH_PAIRS, false);
        *rows = settle(probe, (Selection){count, NULL});
        if (count > 0)
            return true;
        probe->stage = PROBE_REST;
    } else if (probe->stage == PROBE_MATCHES) {
        probe->cover = join_keeps_probe(kind)   ? &probe->rows
                       : join_tests_probe(kind) ? &probe->found
                                                : NULL;
        begin_batch(probe, BATCH_IN_PLACE, false);
        *rows = settle(probe, probe->found);
        probe->stage = PROBE_REST;
        if (rows->count > 0 && !gives_matches_with_rest(probe))
            return true;
    }
    if (probe->stage == PROBE_DONE)
        return false;
    probe->stage = PROBE_DONE;
    if (!(join_keeps_probe(kind) || kind == JOIN_KIND_SEMI) ||
        (probe->slice && !probe->slice->is_last))
        return false;
    probe->cover = NULL;
    *rows = rest_of_batch(probe);
    return true;
}

bool join_probe_next_unmatched(JoinProbe *probe, Selection *rows)
{
    int block = join_table_claim_block(probe->table);
    bool takes_all = probe->spec->kind == JOIN_KIND_RIGHT_MARK;
    int count = 0;

    if (block == 0)
        return false;
    for (int row = 0; row < probe->table->store->blocks[block]->rows; row++) {
        uint32 id = (uint32)block << ROW_ID_SHIFT | row;

        probe->pair_ids[count] = id;
        count += takes_all || !probe->table->flags[id];
    }
    begin_batch(probe, BATCH_BUILD, false);
    *rows = (Selection){count, NULL};
    return true;
}

static const Vector *mark_column(JoinProbe *probe, Selection rows, Datum *marks)
{
    const bool *null_keys = NULL;
    bool has_nulls = probe->spec->is_null_aware && probe->facts.has_rows;

    if (has_nulls)
        null_keys = stream_column(probe->side, probe->keys->keys[0].column, &rows)->nulls;
    has_nulls &= null_keys || probe->facts.has_null_key;
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        marks[row] = probe->form == BATCH_BUILD ? probe->table->flags[probe->pair_ids[row]]
                                                : probe->matched[row];
        if (has_nulls)
            probe->mark_nulls[row] =
                !marks[row] && (probe->facts.has_null_key || (null_keys && null_keys[row]));
    }
    probe->mark = (Vector){.form = VECTOR_FLAT,
                           .rows = selection_end(&rows),
                           .nulls = has_nulls ? probe->mark_nulls : NULL,
                           .values = marks};
    return &probe->mark;
}

static GatherRoom *room_of(JoinProbe *probe, JoinColumn *column)
{
    if (!column->room)
        column->room = MemoryContextAlloc(operator_memory(probe->op), sizeof(GatherRoom));
    return column->room;
}

static const Vector *compute_column(JoinProbe *probe, int c, const Selection *needed)
{
    JoinColumn *column = &probe->columns[c];
    int build_column = c - probe->probe_width;

    if (build_column == probe->table->layout->side_width)
        return mark_column(probe, *needed, room_of(probe, column)->values);
    if (build_column >= 0)
        return row_store_gather(probe->table->store, build_column,
                                probe->form == BATCH_IN_PLACE ? probe->heads : probe->pair_ids,
                                *needed, probe->has_null_rows);
    if (probe->form == BATCH_BUILD)
        return vector_of_nulls();

    const Vector *vector = stream_column(probe->side, c, probe->cover ? probe->cover : needed);

    if (probe->form == BATCH_IN_PLACE)
        return vector;
    return vector_gather(vector, probe->pair_rows, *needed, room_of(probe, column));
}

const Vector *join_probe_column(JoinProbe *probe, int c, const Selection *needed)
{
    JoinColumn *column = &probe->columns[c];

    if (column->batch != probe->batch) {
        column->vector = compute_column(probe, c, needed);
        column->batch = probe->batch;
    }
    return column->vector;
}
