/* Each block links to an earlier one of its group, so a state needs only the heads of chains. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "codec/base/cpu.h"
#include "compat.h"
#include "compute/aggfunc/accumulator_kernels.h"
#include "compute/aggfunc/word_bag.h"

enum {
    BAG_RECENT,
    BAG_STORED
};

/* The sizes at which recent words become a block: of one of a few groups, and of others. */
#define LARGE_RECENT_BYTES 32768
#define SMALL_RECENT_BYTES 8192
#define MOST_LARGE_GROUPS 32

/* Both parts of a state are varlenas, as long as what they hold. */
typedef struct Recent {
    int32 header;
    uint32 allocated;
    int64 words[FLEXIBLE_ARRAY_MEMBER];
} Recent;

typedef struct Stored {
    int32 header;
    uint32 chain_count;
    WordRange range;
    BlockLink chains[FLEXIBLE_ARRAY_MEMBER];
} Stored;

/* The words follow, less the base and as narrow as they can be. */
typedef struct Block {
    BlockLink earlier;
    int64 base;
    int32 count;
    uint8 width;
    bool is_first;
} Block;

static inline int recent_count(const Recent *recent)
{
    return recent ? (int)((VARSIZE(recent) - sizeof(Recent)) / sizeof(int64)) : 0;
}

static inline WordRange unite_ranges(WordRange a, WordRange b)
{
    return (WordRange){a.count + b.count, Min(a.low, b.low), Max(a.high, b.high)};
}

CPU_KERNEL(static, void, pack_words, (const int64 *restrict words, Block block, void *restrict out),
           (words, block, out))
{
    for (int i = 0; block.width == sizeof(uint16) && i < block.count; i++)
        ((uint16 *)out)[i] = (uint16)(words[i] - block.base);
    for (int i = 0; block.width == sizeof(uint32) && i < block.count; i++)
        ((uint32 *)out)[i] = (uint32)(words[i] - block.base);
    if (block.width == sizeof(int64))
        memcpy(out, words, block.count * sizeof(int64));
}

CPU_KERNEL(static, const int64 *, unpack_words,
           (const void *restrict in, Block block, int64 *restrict room), (in, block, room))
{
    for (int i = 0; block.width == sizeof(uint16) && i < block.count; i++)
        room[i] = block.base + ((const uint16 *)in)[i];
    for (int i = 0; block.width == sizeof(uint32) && i < block.count; i++)
        room[i] = block.base + ((const uint32 *)in)[i];
    return block.width == sizeof(int64) ? in : room;
}

/* Accounts for more stored words, and makes room for so many more chains at the end. */
static Stored *extend_stored(Accumulator *bag, uint32 group, WordRange range, uint32 chains)
{
    uint64 *held = &state_words(bag, BAG_STORED)[group];
    Stored *stored = (Stored *)DatumGetPointer(*held);
    Size bytes = (stored ? VARSIZE(stored) : sizeof(Stored)) + chains * sizeof(BlockLink);

    if (stored) {
        stored = repalloc(stored, bytes);
        stored->range = unite_ranges(stored->range, range);
    } else {
        stored = MemoryContextAllocZero(bag->groups->values, bytes);
        stored->range = range;
    }
    SET_VARSIZE(stored, bytes);
    stored->chain_count += chains;
    *held = PointerGetDatum(stored);
    return stored;
}

static void store_recent(Accumulator *bag, uint32 group, Recent *recent)
{
    WordRange range = word_range_of(recent->words, recent_count(recent));
    uint64 span = (uint64)range.high - (uint64)range.low;
    bool is_first = state_word(bag, BAG_STORED, group) == 0;
    Stored *stored = extend_stored(bag, group, range, is_first);
    BlockLink *head = &stored->chains[stored->chain_count - 1];
    Block block = {*head, range.low, (int32)range.count,
                   span <= PG_UINT16_MAX   ? sizeof(uint16)
                   : span <= PG_UINT32_MAX ? sizeof(uint32)
                                           : sizeof(int64),
                   is_first};
    Block *room = bag->store->append(bag->store, sizeof(Block) + range.count * block.width, head);

    *room = block;
    pack_words(recent->words, block, room + 1);
    SET_VARSIZE(recent, sizeof(Recent));
}

/* For at least one more word, and if possible for all that are wanted. */
static pg_noinline Recent *make_room(Accumulator *bag, uint32 group, int wanted)
{
    uint64 *held = &state_words(bag, BAG_RECENT)[group];
    Recent *recent = (Recent *)DatumGetPointer(*held);
    uint32 most = bag->groups->count <= MOST_LARGE_GROUPS ? LARGE_RECENT_BYTES : SMALL_RECENT_BYTES;
    uint32 used = recent ? VARSIZE(recent) : sizeof(Recent);
    uint32 bytes = Min(pg_nextpower2_32(Max(used + wanted * sizeof(int64), 32)), most);

    if (used >= most) {
        store_recent(bag, group, recent);
        return recent;
    }
    recent = recent ? repalloc(recent, bytes) : MemoryContextAlloc(bag->groups->values, bytes);
    SET_VARSIZE(recent, used);
    recent->allocated = bytes;
    *held = PointerGetDatum(recent);
    return recent;
}

static inline Recent *recent_with_room(Accumulator *bag, const uint64 *held, uint32 group,
                                       int wanted)
{
    Recent *recent = (Recent *)DatumGetPointer(held[group]);

    return likely(recent && VARSIZE(recent) < recent->allocated) ? recent
                                                                 : make_room(bag, group, wanted);
}

static void add_rows(Accumulator *bag, Addends addends, const uint32 *groups)
{
    const uint64 *held = state_words(bag, BAG_RECENT);

    for (int i = 0; i < addends.rows.count; i++) {
        int row = selection_row(&addends.rows, i);
        Recent *recent = recent_with_room(bag, held, groups[row], 1);
        uint32 used = VARSIZE(recent);

        store_word((char *)recent + used, addends.values[row]);
        SET_VARSIZE(recent, used + sizeof(int64));
    }
}

static void add_run(Accumulator *bag, Addends addends, uint32 group)
{
    const uint64 *held = state_words(bag, BAG_RECENT);

    for (int done = 0, count; done < addends.rows.count; done += count) {
        Recent *recent = recent_with_room(bag, held, group, addends.rows.count - done);
        int64 *out = recent->words + recent_count(recent);

        count = Min(addends.rows.count - done,
                    (int)((recent->allocated - VARSIZE(recent)) / sizeof(int64)));
        for (int i = 0; i < count; i++)
            out[i] = (int64)addends.values[selection_row(&addends.rows, done + i)];
        SET_VARSIZE(recent, VARSIZE(recent) + count * sizeof(int64));
    }
}

static void merge(Accumulator *bag, const uint64 *const *words, const uint32 *groups, int count)
{
    for (int i = 0; i < count; i++) {
        const Recent *recent = (const Recent *)DatumGetPointer(merged_word(words[BAG_RECENT], i));
        const Stored *other = (const Stored *)DatumGetPointer(merged_word(words[BAG_STORED], i));

        if (recent)
            add_run(bag,
                    (Addends){.rows = {recent_count(recent), NULL},
                              .values = (const Datum *)recent->words},
                    groups[i]);
        if (!other)
            continue;

        Stored *own = extend_stored(bag, groups[i], other->range, other->chain_count);

        memcpy(own->chains + own->chain_count - other->chain_count, other->chains,
               other->chain_count * sizeof(BlockLink));
    }
}

const AccumulatorKernels bag_kernels = {
    .words = 2, .held_values = 2, .add_rows = add_rows, .add_run = add_run, .merge = merge};

typedef struct BagSource {
    WordSource source;
    BlockStore *store;
    Recent *recent;
    const Stored *stored;
} BagSource;

static void scan_bag(const WordSource *source, WordVisitor visit, void *state)
{
    const BagSource *bag = (const BagSource *)source;
    int64 room[LARGE_RECENT_BYTES / sizeof(int64)];

    if (bag->recent)
        visit(state, bag->recent->words, recent_count(bag->recent));
    for (uint32 chain = 0; chain < bag->stored->chain_count; chain++) {
        Block block = {.earlier = bag->stored->chains[chain]};

        while (!block.is_first) {
            const Block *found = bag->store->read(bag->store, block.earlier);

            block = *found;
            visit(state, unpack_words(found + 1, block, room), block.count);
        }
    }
}

static inline BagSource source_of(const Accumulator *bag, uint32 group)
{
    return (BagSource){{scan_bag},
                       bag->store,
                       (Recent *)DatumGetPointer(state_word(bag, BAG_RECENT, group)),
                       (const Stored *)DatumGetPointer(state_word(bag, BAG_STORED, group))};
}

int64 word_bag_count(const Accumulator *bag, uint32 group)
{
    BagSource all = source_of(bag, group);

    return recent_count(all.recent) + (all.stored ? all.stored->range.count : 0);
}

void word_bag_pick(const Accumulator *bag, uint32 group, Pick **picks, int count)
{
    BagSource all = source_of(bag, group);

    if (!all.stored) {
        order_statistics_of_array(all.recent->words, recent_count(all.recent), picks, count);
        return;
    }

    WordRange range = all.stored->range;

    if (all.recent)
        range = unite_ranges(range, word_range_of(all.recent->words, recent_count(all.recent)));
    order_statistics(&all.source, range, picks, count);
}
