/* Builds and searches the three kinds of index: see join_index.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "codec/base/cpu.h"
#include "compute/vector/hash_index.h"
#include "query/join/join_index.h"

/* Up to these sizes an array is used however few of its places are. */
#define SMALL_DIRECT_SPAN 32768
#define SMALL_RANKED_SPAN 524288
#define DIRECT_SPAN_PER_ROW 2
#define RANKED_SPAN_PER_ROW 96

/* Fewer rows are entered sooner than another process is woken. */
#define STRIPE_LEAST_ROWS 32768

#define RANK_BITS 32
#define INDEX_SEED UINT64CONST(0x3c6ef372fe94f82b)

typedef struct RankWord {
    uint32 bits;
    uint32 rank; /* of the first */
} RankWord;

/* The words of a block that belong to a stripe. */
typedef struct StripeRows {
    int count;
    uint32 ids[VECTOR_ROWS];
    uint64 keys[VECTOR_ROWS]; /* distances from the least value, or hashes */
    uint32 *heads[VECTOR_ROWS];
} StripeRows;

/* A slot of the hash table is two heads' worth: a tag, the low half of a hash, and then a head. */
static inline uint64 slot_count(const SharedIndex *shared)
{
    return shared->stripe_size * shared->stripe_count;
}

static inline uint64 home_slot(uint64 hash, uint64 slot_mask)
{
    return hash >> 32 & slot_mask;
}

static inline uint64 next_slot(uint64 slot, uint64 stripe_mask)
{
    return (slot & ~stripe_mask) | ((slot + 1) & stripe_mask);
}

static AreaRef allocate(SharedIndex *shared, const WorkArea *area, Size bytes)
{
    shared->bytes += bytes;
    return work_area_allocate(area, bytes);
}

void join_index_plan(SharedIndex *shared, const WorkArea *area, const RowStore *store,
                     int word_column, bool are_values, bool lists_rows, int processes)
{
    uint64 rows = store->rows;
    int64 low = 0;
    int64 high = 0;

    if (word_column >= 0 && are_values && !row_store_bounds(store, word_column, &low, &high))
        low = high = 0;

    uint64 span = (uint64)high - (uint64)low;
    uint32 stripes = Min(Min(processes, INDEX_MAX_STRIPES), rows / STRIPE_LEAST_ROWS);

    *shared = (SharedIndex){.word_column = word_column,
                            .lists_rows = lists_rows,
                            .low = low,
                            .span = span,
                            .stripe_count = (int)pg_prevpower2_32(Max(stripes, 1))};
    pg_atomic_init_u32(&shared->next_stripe, 0);
    pg_atomic_init_u64(&shared->heads_used, 0);
    if (!are_values || span > Max(SMALL_RANKED_SPAN, rows * RANKED_SPAN_PER_ROW)) {
        shared->kind = INDEX_HASHED;
        shared->stripe_size =
            pg_nextpower2_64(rows + rows / 2 + Min(rows, VECTOR_ROWS) + 16) / shared->stripe_count;
        shared->heads = allocate(shared, area, slot_count(shared) * 2 * sizeof(uint32));
        return;
    }

    /* One more place, always empty, stands for every value that is out of range. */
    shared->stripe_size = TYPEALIGN64(RANK_BITS, (span + 1) / shared->stripe_count + 1);
    if (span <= Max(SMALL_DIRECT_SPAN, rows * DIRECT_SPAN_PER_ROW)) {
        shared->kind = INDEX_DIRECT;
        shared->heads = allocate(shared, area, slot_count(shared) * sizeof(uint32));
    } else {
        shared->kind = INDEX_RANKED;
        shared->ranks = allocate(shared, area, slot_count(shared) / RANK_BITS * sizeof(RankWord));
        shared->heads = allocate(shared, area, (rows + 1) * sizeof(uint32));
    }
}

JoinIndex join_index_open(SharedIndex *shared, const WorkArea *area)
{
    return (JoinIndex){.shared = shared,
                       .heads = work_area_address(area, shared->heads),
                       .ranks = work_area_address_if_any(area, shared->ranks),
                       .lists = work_area_address_if_any(area, shared->lists)};
}

void join_index_free(SharedIndex *shared, const WorkArea *area)
{
    work_area_free(area, shared->heads);
    work_area_free(area, shared->ranks);
    work_area_free(area, shared->lists);
    shared->heads = shared->ranks = shared->lists = 0;
}

static void select_stripe(const SharedIndex *shared, int stripe, const RowStore *store, int b,
                          StripeRows *out)
{
    static const Datum zeros[VECTOR_ROWS];
    const RowBlock *block = store->blocks[b];
    uint64 first = stripe * shared->stripe_size;
    uint64 size = shared->stripe_size;
    uint64 low = shared->low;
    uint64 slot_mask = slot_count(shared) - 1;
    bool is_hashed = shared->kind == INDEX_HASHED;
    Vector vector = {.values = zeros};
    BlockVector room;
    int count = 0;

    CHECK_FOR_INTERRUPTS();
    out->count = 0;
    if (shared->word_column >= 0) {
        const StoredColumn *stored = &block->columns[shared->word_column];

        if (!is_hashed && (stored->high - low < first || stored->low - low >= first + size))
            return;
        vector = *row_block_column(block, shared->word_column, &room);
    }
    for (int row = 0; row < block->rows; row++) {
        uint64 key =
            is_hashed ? hash_step(INDEX_SEED, vector.values[row]) : vector.values[row] - low;

        out->ids[count] = (uint32)b << ROW_ID_SHIFT | row;
        out->keys[count] = key;
        count += ((is_hashed ? home_slot(key, slot_mask) : key) - first < size) &
                 !vector_is_null(&vector, row);
    }
    out->count = count;
}

static pg_attribute_always_inline uint32 rank_of(RankWord word, uint64 key)
{
    return word.rank + __builtin_popcount(word.bits & ((1U << key % RANK_BITS) - 1));
}

/* The slot that has the tag, or else the free one where it would go. */
static pg_attribute_always_inline uint32 *find_slot(uint32 *slots, uint64 slot_mask,
                                                    uint64 stripe_mask, uint64 hash)
{
    uint64 at = home_slot(hash, slot_mask);

    while (slots[2 * at + 1] != NULL_ROW && slots[2 * at] != (uint32)hash)
        at = next_slot(at, stripe_mask);
    return &slots[2 * at];
}

/* Finds the heads of the rows. A slot that is new to the hash table gets its row at once. */
CPU_KERNEL(static, int, find_heads, (const JoinIndex *index, StripeRows *rows), (index, rows))
{
    const SharedIndex *shared = index->shared;
    uint64 slot_mask = slot_count(shared) - 1;
    int new_slots = 0;

    for (int i = 0; shared->kind == INDEX_DIRECT && i < rows->count; i++)
        rows->heads[i] = &index->heads[rows->keys[i]];
    for (int i = 0; shared->kind == INDEX_RANKED && i < rows->count; i++)
        rows->heads[i] =
            &index->heads[rank_of(index->ranks[rows->keys[i] / RANK_BITS], rows->keys[i])];
    for (int i = 0; shared->kind == INDEX_HASHED && i < rows->count; i++) {
        if (i + PREFETCH_DISTANCE < rows->count)
            hash_prefetch(
                &index->heads[2 * home_slot(rows->keys[i + PREFETCH_DISTANCE], slot_mask)]);

        uint32 *slot = find_slot(index->heads, slot_mask, shared->stripe_size - 1, rows->keys[i]);

        if (slot[1] == NULL_ROW) {
            slot[0] = (uint32)rows->keys[i];
            slot[1] = rows->ids[i];
            new_slots++;
        }
        rows->heads[i] = &slot[1];
    }
    return new_slots;
}

static void rank_stripe(const JoinIndex *index, int s, const RowStore *store, StripeRows *rows)
{
    SharedIndex *shared = index->shared;
    uint64 count = shared->stripe_size / RANK_BITS;
    RankWord *words = memset(index->ranks + s * count, 0, count * sizeof(RankWord));
    uint64 values = 0;

    for (int b = 1; b <= store->block_count; b++) {
        select_stripe(shared, s, store, b, rows);
        for (int i = 0; i < rows->count; i++)
            index->ranks[rows->keys[i] / RANK_BITS].bits |= 1U << rows->keys[i] % RANK_BITS;
    }
    values = pg_popcount((const char *)words, (int)(count * sizeof(RankWord)));
    shared->stripes[s].head_count = values;
    shared->stripes[s].first_head = pg_atomic_fetch_add_u64(&shared->heads_used, (int64)values);
    for (uint64 i = 0, rank = shared->stripes[s].first_head; i < count; i++) {
        words[i].rank = (uint32)rank;
        rank += pg_popcount32(words[i].bits);
    }
}

/* Afterwards a head that has several rows holds INDEX_LIST and their number. */
static void insert_stripe(const JoinIndex *index, int s, const RowStore *store, StripeRows *rows)
{
    SharedIndex *shared = index->shared;
    IndexStripe *stripe = &shared->stripes[s];
    uint64 free_slots = shared->stripe_size;
    uint32 list_words = 0;

    stripe->head_count = shared->stripe_size * (shared->kind == INDEX_HASHED ? 2 : 1);
    stripe->first_head = s * stripe->head_count;
    if (shared->kind == INDEX_RANKED)
        rank_stripe(index, s, store, rows);
    memset(index->heads + stripe->first_head, 0, stripe->head_count * sizeof(uint32));
    for (int b = 1; b <= store->block_count; b++) {
        select_stripe(shared, s, store, b, rows);
        if (shared->kind == INDEX_HASHED && free_slots <= (uint64)rows->count)
            ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                            errmsg("too many join keys have similar hashes")));
        free_slots -= find_heads(index, rows);
        for (int i = 0; i < rows->count; i++) {
            uint32 head = *rows->heads[i];

            if (head == NULL_ROW || head == rows->ids[i] || !shared->lists_rows) {
                *rows->heads[i] = rows->ids[i];
            } else {
                *rows->heads[i] = head & INDEX_LIST ? head + 1 : INDEX_LIST | 2;
                list_words += head & INDEX_LIST ? 1 : 3;
            }
        }
    }
    stripe->list_words = list_words;
}

static void fill_stripe(const JoinIndex *index, int s, const RowStore *store, StripeRows *rows)
{
    const SharedIndex *shared = index->shared;
    const IndexStripe *stripe = &shared->stripes[s];
    uint32 *heads = index->heads + stripe->first_head;
    uint32 *lists = index->lists;
    uint32 place = stripe->first_list;
    int step = shared->kind == INDEX_HASHED ? 2 : 1;

    for (uint64 h = step - 1; stripe->list_words > 0 && h < stripe->head_count; h += step) {
        uint32 head = heads[h];

        if (head & INDEX_LIST) {
            heads[h] = INDEX_LIST | place;
            lists[place] = 0;
            place += 1 + (head & ~INDEX_LIST);
        }
    }
    for (int b = 1; stripe->list_words > 0 && b <= store->block_count; b++) {
        select_stripe(shared, s, store, b, rows);
        find_heads(index, rows);
        for (int i = 0; i < rows->count; i++) {
            uint32 head = *rows->heads[i];

            if (head & INDEX_LIST) {
                uint32 *list = &lists[head & ~INDEX_LIST];

                list[++list[0]] = rows->ids[i];
            }
        }
    }
}

static void claim_stripes(SharedIndex *shared, const WorkArea *area, const RowStore *store,
                          void (*work)(const JoinIndex *, int, const RowStore *, StripeRows *))
{
    JoinIndex index = join_index_open(shared, area);
    StripeRows *rows = palloc(sizeof(StripeRows));

    for (int s; (s = (int)pg_atomic_fetch_add_u32(&shared->next_stripe, 1)) < shared->stripe_count;)
        work(&index, s, store, rows);
    pfree(rows);
}

void join_index_insert(SharedIndex *shared, const WorkArea *area, const RowStore *store)
{
    claim_stripes(shared, area, store, insert_stripe);
}

bool join_index_plan_lists(SharedIndex *shared, const WorkArea *area)
{
    uint32 words = 0;

    for (int s = 0; s < shared->stripe_count; s++) {
        shared->stripes[s].first_list = words;
        words += shared->stripes[s].list_words;
    }
    if (words > 0)
        shared->lists = allocate(shared, area, (Size)words * sizeof(uint32));
    pg_atomic_write_u32(&shared->next_stripe, 0);
    return words > 0;
}

void join_index_fill_lists(SharedIndex *shared, const WorkArea *area, const RowStore *store)
{
    claim_stripes(shared, area, store, fill_stripe);
}

static pg_attribute_always_inline int lookup_values(const JoinIndex *index, IndexKind kind,
                                                    const uint64 *words, Selection rows,
                                                    uint32 *restrict heads, uint16 *restrict found)
{
    const uint32 *stored = index->heads;
    const RankWord *ranks = index->ranks;
    uint64 low = index->shared->low;
    uint64 outside = index->shared->span + 1;
    int count = 0;

    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);
        uint64 key = Min(words[row] - low, outside);

        found[count] = (uint16)row;
        if (kind == INDEX_DIRECT) {
            heads[row] = stored[key];
            count += heads[row] != NULL_ROW;
        } else {
            RankWord word = ranks[key / RANK_BITS];
            uint32 is_set = word.bits >> key % RANK_BITS & 1;

            heads[row] = rank_of(word, key) & -is_set;
            count += (int)is_set;
        }
    }
    for (int i = 0; kind == INDEX_RANKED && i < count; i++)
        heads[found[i]] = stored[heads[found[i]]];
    return count;
}

static pg_attribute_always_inline int lookup_hashes(const JoinIndex *index, const uint64 *words,
                                                    Selection rows, uint32 *restrict heads,
                                                    uint16 *restrict found)
{
    uint32 *slots = index->heads;
    uint64 slot_mask = slot_count(index->shared) - 1;
    uint64 stripe_mask = index->shared->stripe_size - 1;
    uint64 hashes[VECTOR_ROWS];
    int count = 0;

    for (int i = 0; i < rows.count; i++)
        hashes[i] = hash_step(INDEX_SEED, words[selection_row(&rows, i)]);
    for (int i = 0; i < rows.count; i++) {
        int row = selection_row(&rows, i);

        if (i + PREFETCH_DISTANCE < rows.count)
            hash_prefetch(&slots[2 * home_slot(hashes[i + PREFETCH_DISTANCE], slot_mask)]);
        heads[row] = find_slot(slots, slot_mask, stripe_mask, hashes[i])[1];
        found[count] = (uint16)row;
        count += heads[row] != NULL_ROW;
    }
    return count;
}

CPU_KERNEL(extern, int, join_index_lookup,
           (const JoinIndex *index, const uint64 *words, Selection rows, uint32 *heads,
            uint16 *found),
           (index, words, rows, heads, found))
{
    if (index->shared->kind == INDEX_HASHED)
        return lookup_hashes(index, words, rows, heads, found);
    if (index->shared->kind == INDEX_RANKED)
        return lookup_values(index, INDEX_RANKED, words, rows, heads, found);
    if (!rows.rows)
        return lookup_values(index, INDEX_DIRECT, words, (Selection){rows.count, NULL}, heads,
                             found);
    return lookup_values(index, INDEX_DIRECT, words, rows, heads, found);
}
