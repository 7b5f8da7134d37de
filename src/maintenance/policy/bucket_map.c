/* Groups a layout's segments into buckets and stretches, and measures their overlap. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "maintenance/policy/bucket_map.h"
#include "table/write/segment_writer.h"

/* Points are searched for their greatest depth this many at a time. */
#define POINT_BLOCK 256

/* How many values bucket_share_read() tries. */
#define PROBES 200

typedef struct MergeInput {
    const Entry *segment;
    uint32 run;
    KeyRange keys;
} MergeInput;

static void *allocate(Size count, Size size)
{
    return palloc_extended(count * size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

static int compare_numbers(uint64 a, uint64 b)
{
    return (a > b) - (a < b);
}

static int compare_members(const void *left, const void *right)
{
    const MergeInput *a = left;
    const MergeInput *b = right;

    if (a->run != b->run)
        return compare_numbers(a->run, b->run);
    if (a->segment->bucket != b->segment->bucket)
        return compare_numbers(a->segment->bucket, b->segment->bucket);
    return (a->segment > b->segment) - (a->segment < b->segment);
}

static int compare_buckets(const void *left, const void *right, void *arg)
{
    const Bucket *a = left;
    const Bucket *b = right;
    KeyOrder *order = arg;
    int result = compare_numbers((uint32)(a->run - 1), (uint32)(b->run - 1));

    if (result == 0 && a->run != 0 && order->stamp != 0) {
        result = cluster_key_compare(order, &a->keys.low, &b->keys.low);
        if (result == 0)
            result = cluster_key_compare(order, &a->keys.high, &b->keys.high);
    }
    return result != 0 ? result : compare_numbers(a->segments[0]->arrival, b->segments[0]->arrival);
}

static void choose_axes(BucketMap *map, const TableOptions *options)
{
    if (options->curve == CURVE_LINEAR) {
        map->axis_count = options->key_count > 0;
        map->axes[0] = map->order;
        return;
    }
    map->axis_count = options->key_count;
    for (int axis = 0; axis < map->axis_count; axis++)
        cluster_key_order_of_column(&map->axes[axis], &map->order, axis);
}

static const KeyRange *read_ranges(Relation rel, BucketMap *map, const Entry *entry, KeyRange *keys)
{
    KeyRange *ranges = palloc(sizeof(KeyRange) * map->axis_count);

    if (map->axis_count == 0)
        return ranges;

    Segment *segment = segment_open(rel, entry);

    cluster_key_range_read(&map->order, segment, entry, keys);
    if (map->axis_count == 1)
        ranges[0] = *keys;
    else
        for (int axis = 0; axis < map->axis_count; axis++)
            cluster_key_range_read(&map->axes[axis], segment, entry, &ranges[axis]);
    segment_close(segment);
    return ranges;
}

static void group_members(BucketMap *map, const MergeInput *members, int count)
{
    const Entry **segments = allocate(count, sizeof(Entry *));
    Bucket *bucket = NULL;

    for (int i = 0; i < count; i++) {
        const MergeInput *member = &members[i];

        if (bucket == NULL || bucket->run != member->run || bucket->id != member->segment->bucket) {
            bucket = &map->buckets[map->count++];
            *bucket = (Bucket){.id = member->segment->bucket,
                               .run = member->run,
                               .segments = &segments[i],
                               .keys = member->keys};
        }
        bucket->segments[bucket->count++] = member->segment;
        bucket->rows += member->segment->rows;
        bucket->bytes += member->segment->bytes;
        cluster_key_range_extend(&map->order, &bucket->keys, &member->keys);
    }
}

static int compare_summaries(const void *left, const void *right)
{
    return compare_numbers((*(const Entry *const *)left)->bucket,
                           (*(const Entry *const *)right)->bucket);
}

const Entry **bucket_summaries(const EntrySnapshot *layout, int *count)
{
    const Entry **summaries = allocate(layout->metadata_count, sizeof(Entry *));

    *count = 0;
    for (int i = 0; i < layout->metadata_count; i++)
        if (layout->metadata[i].kind == ENTRY_SUMMARY)
            summaries[(*count)++] = &layout->metadata[i];
    qsort(summaries, *count, sizeof(Entry *), compare_summaries);
    return summaries;
}

int bucket_find_summary(const Entry **summaries, int count, uint32 bucket)
{
    const Entry wanted = {.bucket = bucket};
    const Entry *key = &wanted;
    const Entry **found = bsearch(&key, summaries, count, sizeof(Entry *), compare_summaries);

    return found != NULL ? (int)(found - summaries) : -1;
}

static void count_summaries(BucketMap *map)
{
    int count;
    const Entry **summaries = bucket_summaries(map->layout, &count);

    for (int b = 0; b < map->count; b++) {
        int found = bucket_find_summary(summaries, count, map->buckets[b].id);

        if (found >= 0)
            map->buckets[b].bytes += summaries[found]->bytes;
    }
}

static const KeyRange *ranges_of(const BucketMap *map, const Entry *segment)
{
    return map->segment_ranges[segment - map->layout->entries];
}

static void add_stretches(BucketMap *map, int index)
{
    const Bucket *bucket = &map->buckets[index];

    if (bucket->run == 0) {
        for (int i = 0; i < bucket->count; i++)
            map->stretches[map->stretch_count++] =
                (Stretch){index, bucket->segments[i], 0, ranges_of(map, bucket->segments[i])};
        return;
    }

    KeyRange *ranges = palloc(sizeof(KeyRange) * map->axis_count);

    for (int axis = 0; axis < map->axis_count; axis++) {
        ranges[axis] = ranges_of(map, bucket->segments[0])[axis];
        for (int i = 1; i < bucket->count; i++)
            cluster_key_range_extend(&map->axes[axis], &ranges[axis],
                                     &ranges_of(map, bucket->segments[i])[axis]);
    }
    map->stretches[map->stretch_count++] = (Stretch){index, NULL, bucket->run, ranges};
}

BucketMap *bucket_map_build(Relation rel, const TableOptions *options, const EntrySnapshot *layout)
{
    BucketMap *map = palloc0(sizeof(BucketMap));
    MergeInput *members = allocate(layout->count, sizeof(MergeInput));
    int count = 0;

    map->layout = layout;
    map->buckets = allocate(layout->count, sizeof(Bucket));
    map->stretches = allocate(layout->count, sizeof(Stretch));
    map->segment_ranges = allocate(layout->count, sizeof(KeyRange *));
    cluster_key_order_init(&map->order, rel, options);
    choose_axes(map, options);

    for (int i = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];

        CHECK_FOR_INTERRUPTS();
        if (entry->kind != ENTRY_SEGMENT || entry->state == ENTRY_BUILDING)
            continue;
        members[count].segment = entry;
        members[count].run = bucket_run_of(options, entry);
        map->segment_ranges[i] = read_ranges(rel, map, entry, &members[count++].keys);
    }
    qsort(members, count, sizeof(MergeInput), compare_members);
    group_members(map, members, count);
    pfree(members);

    count_summaries(map);
    qsort_arg(map->buckets, map->count, sizeof(Bucket), compare_buckets, &map->order);
    for (int b = 0; b < map->count; b++)
        add_stretches(map, b);
    return map;
}

typedef struct End {
    const KeyBound *bound;
    int stretch;
} End;

static int compare_ends(const void *left, const void *right, void *order)
{
    return cluster_key_compare(order, ((const End *)left)->bound, ((const End *)right)->bound);
}

/* A stretch in steps along the axis: point p is step 2p, and the gap after it the next. */
typedef struct Span {
    uint32 run;
    int first;
    int last;
} Span;

static int compare_spans(const void *left, const void *right)
{
    const Span *a = left;
    const Span *b = right;

    return a->run != b->run ? compare_numbers(a->run, b->run) : compare_numbers(a->first, b->first);
}

static void count_depths(DepthProfile *profile, const Stretch *stretches, int count)
{
    Span *spans = allocate(count, sizeof(Span));
    int *changes = allocate(2 * (Size)profile->point_count, sizeof(int));
    int covered = -1;
    int depth = 0;

    for (int i = 0; i < count; i++)
        spans[i] = (Span){stretches[i].run, 2 * profile->first[i], 2 * profile->last[i]};
    qsort(spans, count, sizeof(Span), compare_spans);

    for (int i = 0; i < count; i++) {
        if (i == 0 || spans[i].run == 0 || spans[i].run != spans[i - 1].run)
            covered = -1;
        if (spans[i].last > covered) {
            changes[Max(spans[i].first, covered + 1)]++;
            changes[spans[i].last + 1]--;
            covered = spans[i].last;
        }
    }
    for (int step = 0; step < 2 * profile->point_count; step++) {
        depth += changes[step];
        (step % 2 == 0 ? profile->depth_at : profile->depth_after)[step / 2] = depth;
    }
    pfree(spans);
    pfree(changes);
}

DepthProfile *bucket_depth_profile(KeyOrder *order, int axis, const Stretch *stretches, int count)
{
    DepthProfile *profile = palloc0(sizeof(DepthProfile));
    int end_count = 2 * count;
    End *ends = allocate(end_count, sizeof(End));

    profile->points = allocate(end_count, sizeof(KeyBound *));
    profile->depth_at = allocate(end_count, sizeof(int));
    profile->depth_after = allocate(end_count, sizeof(int));
    profile->first = allocate(count, sizeof(int));
    profile->last = allocate(count, sizeof(int));

    for (int i = 0; i < count; i++) {
        ends[i] = (End){&stretches[i].ranges[axis].low, i};
        ends[count + i] = (End){&stretches[i].ranges[axis].high, i};
    }
    qsort_interruptible(ends, end_count, sizeof(End), compare_ends, order);
    for (int i = 0; i < end_count; i++) {
        if (i == 0 || compare_ends(&ends[i - 1], &ends[i], order) != 0)
            profile->points[profile->point_count++] = ends[i].bound;
        (ends[i].bound->is_high ? profile->last : profile->first)[ends[i].stretch] =
            profile->point_count - 1;
    }
    pfree(ends);
    count_depths(profile, stretches, count);
    return profile;
}

int *bucket_deepest_points(const DepthProfile *profile, int count)
{
    int *blocks = allocate(profile->point_count / POINT_BLOCK + 1, sizeof(int));
    int *deepest = allocate(count, sizeof(int));

    for (int point = 0; point < profile->point_count; point++)
        blocks[point / POINT_BLOCK] = Max(blocks[point / POINT_BLOCK], profile->depth_at[point]);
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        for (int point = profile->first[i]; point <= profile->last[i];) {
            bool whole = point % POINT_BLOCK == 0 && point + POINT_BLOCK <= profile->last[i];
            int depth = whole ? blocks[point / POINT_BLOCK] : profile->depth_at[point];

            deepest[i] = Max(deepest[i], depth);
            point += whole ? POINT_BLOCK : 1;
        }
    }
    pfree(blocks);
    return deepest;
}

static Depth axis_depth(BucketMap *map, int axis)
{
    DepthProfile *profile =
        bucket_depth_profile(&map->axes[axis], axis, map->stretches, map->stretch_count);
    int *deepest = bucket_deepest_points(profile, map->stretch_count);
    Depth depth = {.axis = axis};

    for (int point = 0; point < profile->point_count; point++) {
        depth.max = Max(depth.max, profile->depth_at[point]);
        depth.average += profile->depth_at[point];
    }
    depth.average /= Max(profile->point_count, 1);
    depth.histogram = allocate(depth.max + 1, sizeof(int));
    for (int i = 0; i < map->stretch_count; i++)
        depth.histogram[deepest[i]]++;
    return depth;
}

Depth bucket_depth(BucketMap *map)
{
    Depth worst = {.histogram = palloc0(sizeof(int))};

    for (int axis = 0; axis < map->axis_count; axis++) {
        Depth depth = axis_depth(map, axis);

        if (depth.max > worst.max)
            worst = depth;
    }
    return worst;
}

/* The rows of the segments whose ranges cover one stored value of the column. */
static uint64 rows_read_for(Relation rel, KeyOrder *order, const EntrySnapshot *layout,
                            const KeyRange *ranges, const Entry *entry, int row, ValueType type)
{
    Segment *segment = segment_open(rel, entry);
    const Part *part = segment_find(segment, PART_CHUNK, order->columns[0].attnum);
    KeyBound probe = {.count = 1, .nulls = {true}};
    uint64 rows = 0;

    if (part != NULL) {
        ChunkSource source = segment_source(segment, part);
        ChunkReader *reader = chunk_reader_create();

        chunk_open(reader, &source, type, (int)entry->rows);
        probe.values[0] = chunk_fetch(reader, row, &probe.nulls[0]);
    }
    for (int i = 0; i < layout->count; i++)
        if (ranges[i].high.is_high && cluster_key_compare(order, &ranges[i].low, &probe) <= 0 &&
            cluster_key_compare(order, &probe, &ranges[i].high) <= 0)
            rows += layout->entries[i].rows;
    segment_close(segment);
    return rows;
}

double bucket_share_read(Relation rel, BucketMap *map, int key_column)
{
    const EntrySnapshot *layout = map->layout;
    KeyRange *ranges = allocate(layout->count, sizeof(KeyRange));
    KeyOrder order;
    uint64 total = 0;

    cluster_key_order_of_column(&order, &map->order, key_column);
    for (int i = 0; i < layout->count; i++) {
        if (map->segment_ranges[i] == NULL)
            continue;

        Segment *segment = segment_open(rel, &layout->entries[i]);

        cluster_key_range_read(&order, segment, &layout->entries[i], &ranges[i]);
        segment_close(segment);
        total += layout->entries[i].rows;
    }

    ValueType type =
        value_type_of(TupleDescAttr(RelationGetDescr(rel), order.columns[0].attnum - 1));
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta probe", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    uint64 before = 0;
    uint64 read = 0;
    int probe = 0;

    for (int i = 0; i < layout->count; i++) {
        const Entry *entry = &layout->entries[i];
        uint64 rows = map->segment_ranges[i] != NULL ? entry->rows : 0;
        uint64 row;

        while (probe < PROBES && (row = total * (2 * probe + 1) / 2 / PROBES) < before + rows) {
            CHECK_FOR_INTERRUPTS();
            read += rows_read_for(rel, &order, layout, ranges, entry, (int)(row - before), type);
            MemoryContextReset(scratch);
            probe++;
        }
        before += rows;
    }
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(scratch);
    return total == 0 ? 0 : (double)read / PROBES / (double)total;
}
