/* Groups an entry snapshot's segments into buckets and intervals. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "maintenance/policy/bucket_map.h"
#include "maintenance/policy/arrays.h"

typedef struct BucketMember {
    const Entry *segment;
    uint32 run;
    KeyRange keys;
} BucketMember;

static int compare_members(const void *left, const void *right)
{
    const BucketMember *a = left;
    const BucketMember *b = right;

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

static void group_members(BucketMap *map, const BucketMember *members, int count)
{
    const Entry **segments = allocate_array(count, sizeof(Entry *));
    Bucket *bucket = NULL;

    for (int i = 0; i < count; i++) {
        const BucketMember *member = &members[i];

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

const Entry **bucket_summaries(const EntrySnapshot *visible, int *count)
{
    const Entry **summaries = allocate_array(visible->metadata_count, sizeof(Entry *));

    *count = 0;
    for (int i = 0; i < visible->metadata_count; i++)
        if (visible->metadata[i].kind == ENTRY_SUMMARY)
            summaries[(*count)++] = &visible->metadata[i];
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
    const Entry **summaries = bucket_summaries(map->visible, &count);

    for (int b = 0; b < map->count; b++) {
        int found = bucket_find_summary(summaries, count, map->buckets[b].id);

        if (found >= 0)
            map->buckets[b].bytes += summaries[found]->bytes;
    }
}

static const KeyRange *ranges_of(const BucketMap *map, const Entry *segment)
{
    return map->segment_ranges[segment - map->visible->entries];
}

static void add_intervals(BucketMap *map, int index)
{
    const Bucket *bucket = &map->buckets[index];

    if (bucket->run == 0) {
        for (int i = 0; i < bucket->count; i++)
            map->intervals[map->interval_count++] =
                (KeyInterval){index, bucket->segments[i], 0, ranges_of(map, bucket->segments[i])};
        return;
    }

    KeyRange *ranges = palloc(sizeof(KeyRange) * map->axis_count);

    for (int axis = 0; axis < map->axis_count; axis++) {
        ranges[axis] = ranges_of(map, bucket->segments[0])[axis];
        for (int i = 1; i < bucket->count; i++)
            cluster_key_range_extend(&map->axes[axis], &ranges[axis],
                                     &ranges_of(map, bucket->segments[i])[axis]);
    }
    map->intervals[map->interval_count++] = (KeyInterval){index, NULL, bucket->run, ranges};
}

BucketMap *bucket_map_build(Relation rel, const TableOptions *options, const EntrySnapshot *visible)
{
    BucketMap *map = palloc0(sizeof(BucketMap));
    BucketMember *members = allocate_array(visible->count, sizeof(BucketMember));
    int count = 0;

    map->visible = visible;
    map->buckets = allocate_array(visible->count, sizeof(Bucket));
    map->intervals = allocate_array(visible->count, sizeof(KeyInterval));
    map->segment_ranges = allocate_array(visible->count, sizeof(KeyRange *));
    cluster_key_order_init(&map->order, rel, options);
    choose_axes(map, options);

    for (int i = 0; i < visible->count; i++) {
        const Entry *entry = &visible->entries[i];

        CHECK_FOR_INTERRUPTS();
        if (entry->kind != ENTRY_SEGMENT || entry->state == ENTRY_BUILDING)
            continue;
        members[count].segment = entry;
        members[count].run = bucket_run_of(options, entry);
        map->segment_ranges[i] = read_ranges(rel, map, entry, &members[count++].keys);
    }
    qsort(members, count, sizeof(BucketMember), compare_members);
    group_members(map, members, count);
    pfree(members);

    count_summaries(map);
    qsort_arg(map->buckets, map->count, sizeof(Bucket), compare_buckets, &map->order);
    for (int b = 0; b < map->count; b++)
        add_intervals(map, b);
    return map;
}
