/*
 * Split-block Bloom filters: a hash picks one block and sets one bit in each of its eight words,
 * so that a probe reads 32 bytes. The stored part is a BloomHeader and the blocks.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "codec/base/bitmap.h"
#include "storage/zonemap/bloom.h"
#include "compute/vector/type_stamp.h"

#define BLOCK_WORDS 8
#define BITS_PER_VALUE 14 /* about one false positive in 400 probes */
#define COUNTING_BITS_PER_ROW 32

typedef struct BloomHeader {
    uint32 stamp;
    uint32 blocks;
} BloomHeader;

typedef struct BloomBlock {
    uint32 words[BLOCK_WORDS];
} BloomBlock;

/* Maps a hash evenly onto 0 to range - 1. */
static inline uint32 reduce(uint32 hash, uint32 range)
{
    return (uint32)((uint64)hash * range >> 32);
}

static inline uint32 block_number(uint32 hash, uint32 blocks)
{
    return reduce(murmurhash32(hash), blocks);
}

static inline BloomBlock block_bits(uint32 hash)
{
    uint64 bits = (hash + UINT64CONST(1)) * UINT64CONST(0x9E3779B97F4A7C15);
    BloomBlock block;

    bits = (bits ^ bits >> 32) * UINT64CONST(0xD6E8FEB86659FD93);
    for (int i = 0; i < BLOCK_WORDS; i++)
        block.words[i] = 1U << (bits >> (59 - 5 * i) & 31);
    return block;
}

/* Hashes the distinct values where they are known, and otherwise every row that is not NULL. */
static int hash_values(FmgrInfo *function, Oid collation, const Column *data,
                       const EncodedChunk *chunk, uint32 *hashes)
{
    bool distinct = chunk->distinct_count > 0;
    int total = distinct ? (int)chunk->distinct_count : data->rows;
    int count = 0;

    for (int i = 0; i < total; i++) {
        CHECK_FOR_INTERRUPTS();
        if (distinct || !data->nulls || !data->nulls[i])
            hashes[count++] = DatumGetUInt32(FunctionCall1Coll(
                function, collation, (distinct ? chunk->distinct : data->values)[i]));
    }
    return count;
}

/* Counts the bits that the hashes set in a sparse bitmap: at most 2% short of the distinct ones. */
static uint32 count_distinct(const uint32 *hashes, int count)
{
    uint32 size = (uint32)count * COUNTING_BITS_PER_ROW;
    uint64 *bitmap = palloc0(BITMAP_WORDS(size) * sizeof(uint64));
    uint32 distinct = 0;

    for (int i = 0; i < count; i++) {
        uint32 bit = block_number(hashes[i], size);

        distinct += !bitmap_test(bitmap, bit);
        bitmap_set(bitmap, bit);
    }
    pfree(bitmap);
    return distinct;
}

/* The hash of a composite value changes when its type gains a field. */
static bool holds_composites(Oid type)
{
    type = getBaseType(type);
    if (OidIsValid(get_element_type(type)))
        return holds_composites(get_element_type(type));
    if (type_is_multirange(type))
        return holds_composites(get_multirange_range(type));
    return type_is_range(type) ? holds_composites(get_range_subtype(type)) : type_is_rowtype(type);
}

bool bloom_build(const ZoneColumn *column, const Column *data, const EncodedChunk *chunk,
                 NewPart *part)
{
    TypeCacheEntry *type = lookup_type_cache(column->info.type, TYPECACHE_HASH_PROC_FINFO);

    if (!OidIsValid(type->hash_proc) || holds_composites(column->info.type))
        return false;

    uint32 *hashes = palloc(sizeof(uint32) * Max(data->rows, (int)chunk->distinct_count));
    int count = hash_values(&type->hash_proc_finfo, column->info.collation, data, chunk, hashes);
    uint32 blocks = count_distinct(hashes, count) * BITS_PER_VALUE / (8 * sizeof(BloomBlock)) + 1;
    size_t length = sizeof(BloomHeader) + blocks * sizeof(BloomBlock);
    BloomHeader *header = palloc0(length);
    BloomBlock *filter = (BloomBlock *)(header + 1);

    *header =
        (BloomHeader){type_order_hash_stamp(column->info.type, column->info.collation), blocks};
    for (int i = 0; i < count; i++) {
        BloomBlock *block = &filter[block_number(hashes[i], blocks)];
        BloomBlock bits = block_bits(hashes[i]);

        for (int w = 0; w < BLOCK_WORDS; w++)
            block->words[w] |= bits.words[w];
    }
    pfree(hashes);
    *part = (NewPart){PART_BLOOM, column->attnum, (const char *)header, length, length};
    return true;
}

bool bloom_may_contain(Segment *segment, const Part *part, uint32 stamp, const uint32 *hashes,
                       int count)
{
    BloomHeader header;

    segment_read(segment, part, 0, sizeof(header), &header);
    if (header.blocks == 0 || part->length != sizeof(header) + header.blocks * sizeof(BloomBlock))
        ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED), errmsg("Bloom filter is corrupt")));
    if (header.stamp != stamp)
        return true;
    for (int i = 0; i < count; i++) {
        BloomBlock bits = block_bits(hashes[i]);
        BloomBlock block;
        uint32 missing = 0;

        segment_read(segment, part,
                     sizeof(header) + block_number(hashes[i], header.blocks) * sizeof(block),
                     sizeof(block), &block);
        for (int w = 0; w < BLOCK_WORDS; w++)
            missing |= bits.words[w] & ~block.words[w];
        if (missing == 0)
            return true;
    }
    return false;
}
