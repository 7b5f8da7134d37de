/*
 * A bucket is the segments that carry its number. Its summary must cover all that ever did, since
 * old snapshots still see retired ones, and edits of the directory do not roll back. So a bucket
 * that changes in any way gets a new number: first its summary is written, and then its segments
 * are pointed at it. A scan that sees the number but not the summary just prunes by segment.
 */
#include "postgres.h"

#include "maintenance/policy/bucket_rebalance.h"
#include "storage/page/meta.h"
#include "storage/zonemap/zone_summary.h"
#include "table/write/metadata_entry.h"

/* Neighbouring segments of a run that are to be one bucket. */
typedef struct BucketGroup {
    int first;
    int end;
    uint64 bytes; /* of the segments */
    bool changed;
} BucketGroup;

typedef struct Rebalance {
    TableState *state;
    void (*poll)(void);
    uint32 open_bucket;
    const Entry **summaries;
    int summary_count;
    bool *summary_kept;
    uint64 summary_bytes; /* what one is expected to take */
    bool worked;

    /* The run at hand. */
    uint32 run;
    const Entry **segments;
    BucketGroup *groups;
    int group_count;
} Rebalance;

static BucketGroup make_group(const Rebalance *rebalance, int first, int end, bool changed)
{
    BucketGroup group = {first, end, 0, changed};

    for (int i = first; i < end; i++)
        group.bytes += rebalance->segments[i]->bytes;
    return group;
}

/* Adds a group, merging it with those before it for as long as the policy says. */
static void add_group(Rebalance *rebalance, BucketGroup group)
{
    uint64 extra = rebalance->summary_bytes;

    while (rebalance->group_count > 0) {
        const BucketGroup *last = &rebalance->groups[rebalance->group_count - 1];

        if (!policy_buckets_merge(last->bytes, group.bytes, last->bytes + group.bytes + extra,
                                  rebalance->state->options.bucket_size))
            break;
        group = (BucketGroup){last->first, group.end, last->bytes + group.bytes, true};
        rebalance->group_count--;
    }
    rebalance->groups[rebalance->group_count++] = group;
}

/* Adds a group, in parts of about the bucket size if it is too large. */
static void split_group(Rebalance *rebalance, BucketGroup group)
{
    uint64 size = rebalance->state->options.bucket_size;

    while (group.end - group.first > 1 &&
           policy_bucket_too_large(group.bytes + rebalance->summary_bytes, size)) {
        uint64 share = group.bytes / Max(2, (group.bytes + size / 2) / size);
        BucketGroup part = make_group(rebalance, group.first, group.first + 1, true);

        while (part.end < group.end - 1) {
            uint64 next = rebalance->segments[part.end]->bytes;

            if (part.bytes + next / 2 > share ||
                policy_bucket_too_large(part.bytes + next + rebalance->summary_bytes, size))
                break;
            part.bytes += next;
            part.end++;
        }
        add_group(rebalance, part);
        group = (BucketGroup){part.end, group.end, group.bytes - part.bytes, true};
    }
    add_group(rebalance, group);
}

/* A summary keeps this in its `credit`, to tell when segments have left its bucket. */
static uint64 fingerprint(const Rebalance *rebalance, const BucketGroup *group)
{
    uint64 sum = 0;

    for (int i = group->first; i < group->end; i++)
        sum += rebalance->segments[i]->generation;
    return sum;
}

static bool is_settled(Rebalance *rebalance, const BucketGroup *group)
{
    uint32 bucket = rebalance->segments[group->first]->bucket;
    int found = bucket_find_summary(rebalance->summaries, rebalance->summary_count, bucket);

    if (group->changed)
        return false;
    if (bucket == rebalance->open_bucket)
        return rebalance->run == 0;
    if (found < 0 || rebalance->summaries[found]->credit != fingerprint(rebalance, group))
        return false;
    rebalance->summary_kept[found] = true;
    return true;
}

static void write_summary(const Rebalance *rebalance, const BucketGroup *group, uint32 bucket)
{
    Relation rel = rebalance->state->rel;
    int count = group->end - group->first;
    Entry *segments = palloc(sizeof(Entry) * count);
    int part_count;
    EntryEdit edit;

    for (int i = 0; i < count; i++)
        segments[i] = *rebalance->segments[group->first + i];

    NewPart *parts = zone_summarize(rel, segments, count, &part_count);
    Entry entry = metadata_entry_write(rel, ENTRY_SUMMARY, bucket, parts, part_count);

    directory_edit(rel, entry.slot, &edit)->credit = fingerprint(rebalance, group);
    directory_save(&edit);
    pfree(segments);
}

static void renumber(Rebalance *rebalance, const BucketGroup *group)
{
    Relation rel = rebalance->state->rel;
    uint32 bucket = (uint32)meta_advance(rel, COUNTER_BUCKET, 1);

    write_summary(rebalance, group, bucket);
    for (int i = group->first; i < group->end; i++) {
        EntryEdit edit;

        directory_edit(rel, rebalance->segments[i]->slot, &edit)->bucket = bucket;
        directory_save(&edit);
    }
    rebalance->worked = true;
}

static void rebalance_run(Rebalance *rebalance, const Run *run)
{
    const Entry **segments = rebalance->segments;
    int count = 0;

    for (int i = 0; i < run->count; i++)
        if (run->pieces[i]->entry->kind == ENTRY_SEGMENT)
            segments[count++] = run->pieces[i]->entry;

    rebalance->run = run->id;
    rebalance->group_count = 0;
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && segments[end]->bucket == segments[first]->bucket;)
            end++;
        split_group(rebalance, make_group(rebalance, first, end, false));
    }
    for (int g = 0; g < rebalance->group_count; g++) {
        if (!is_settled(rebalance, &rebalance->groups[g])) {
            rebalance->poll();
            renumber(rebalance, &rebalance->groups[g]);
        }
    }
}

static bool boundaries_are_used(const TableState *state, uint32 boundaries)
{
    for (int r = 0; r < state->run_count; r++)
        if (state->runs[r].pieces[0]->boundaries == boundaries)
            return true;
    return false;
}

static void retire_metadata(Rebalance *rebalance)
{
    const TableState *state = rebalance->state;

    for (int i = 0; i < rebalance->summary_count; i++) {
        if (!rebalance->summary_kept[i]) {
            metadata_entry_retire(state->rel, rebalance->summaries[i]);
            rebalance->worked = true;
        }
    }
    for (int i = 0; i < state->visible->metadata_count; i++) {
        const Entry *entry = &state->visible->metadata[i];

        if (entry->kind == ENTRY_CURVE && !boundaries_are_used(state, entry->bucket)) {
            metadata_entry_retire(state->rel, entry);
            rebalance->worked = true;
        }
    }
}

bool bucket_rebalance(TableState *state, void (*poll)(void))
{
    Rebalance rebalance = {.state = state, .poll = poll, .summary_bytes = BLCKSZ};
    Meta meta;

    if (!meta_read(state->rel, &meta))
        return false;
    rebalance.open_bucket = meta.open_bucket;
    rebalance.summaries = bucket_summaries(state->visible, &rebalance.summary_count);
    rebalance.summary_kept = palloc0(sizeof(bool) * rebalance.summary_count);
    for (int i = 0; i < rebalance.summary_count; i++)
        rebalance.summary_bytes = Max(rebalance.summary_bytes, rebalance.summaries[i]->bytes);
    rebalance.segments = palloc(sizeof(Entry *) * state->visible->count);
    rebalance.groups = palloc(sizeof(BucketGroup) * state->visible->count);

    rebalance_run(&rebalance, &state->unclustered);
    for (int r = 0; r < state->run_count; r++)
        rebalance_run(&rebalance, &state->runs[r]);
    retire_metadata(&rebalance);
    return rebalance.worked;
}

void bucket_rebalance_order_scans(TableState *state)
{
    for (const Run *run = state->runs; run < state->runs + state->run_count; run++) {
        int in_order = 1;

        while (in_order < run->count &&
               run->pieces[in_order - 1]->entry->arrival < run->pieces[in_order]->entry->arrival)
            in_order++;
        for (int i = in_order; i < run->count; i++) {
            uint64 generation = meta_advance(state->rel, COUNTER_GENERATION, 1);
            EntryEdit edit;

            directory_edit(state->rel, run->pieces[i]->entry->slot, &edit)->arrival =
                generation << SEGMENT_ROW_BITS;
            directory_save(&edit);
        }
    }
}
