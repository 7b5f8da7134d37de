/*
 * A bucket is the segments that carry its number. Its summary must cover all that ever did, since
 * old snapshots still see retired ones, and edits of the directory do not roll back. So a bucket
 * that changes in any way gets a new number: first its summary is written, and then its segments
 * are pointed at it. A scan that sees the number but not the summary just prunes by segment.
 */
#include "postgres.h"

#include "maintenance/policy/bucket_rebalance.h"
#include "storage/page/meta.h"
#include "table/write/metadata_entry.h"

/* Neighbouring segments of a run that are to be one bucket. */
typedef struct Group {
    int first;
    int end;
    uint64 bytes; /* of the segments */
    bool changed;
} Group;

typedef struct Regroup {
    TableState *survey;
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
    Group *groups;
    int group_count;
} Regroup;

static Group make_group(const Regroup *regroup, int first, int end, bool changed)
{
    Group group = {first, end, 0, changed};

    for (int i = first; i < end; i++)
        group.bytes += regroup->segments[i]->bytes;
    return group;
}

/* Adds a group, merging it with those before it for as long as the policy says. */
static void add_group(Regroup *regroup, Group group)
{
    uint64 extra = regroup->summary_bytes;

    while (regroup->group_count > 0) {
        const Group *last = &regroup->groups[regroup->group_count - 1];

        if (!policy_buckets_merge(last->bytes, group.bytes, last->bytes + group.bytes + extra,
                                  regroup->survey->options.bucket_size))
            break;
        group = (Group){last->first, group.end, last->bytes + group.bytes, true};
        regroup->group_count--;
    }
    regroup->groups[regroup->group_count++] = group;
}

/* Adds a group, in parts of about the bucket size if it is too large. */
static void split_group(Regroup *regroup, Group group)
{
    uint64 size = regroup->survey->options.bucket_size;

    while (group.end - group.first > 1 &&
           policy_bucket_too_large(group.bytes + regroup->summary_bytes, size)) {
        uint64 share = group.bytes / Max(2, (group.bytes + size / 2) / size);
        Group part = make_group(regroup, group.first, group.first + 1, true);

        while (part.end < group.end - 1) {
            uint64 next = regroup->segments[part.end]->bytes;

            if (part.bytes + next / 2 > share ||
                policy_bucket_too_large(part.bytes + next + regroup->summary_bytes, size))
                break;
            part.bytes += next;
            part.end++;
        }
        add_group(regroup, part);
        group = (Group){part.end, group.end, group.bytes - part.bytes, true};
    }
    add_group(regroup, group);
}

/* A summary keeps this in its `credit`, to tell when segments have left its bucket. */
static uint64 fingerprint(const Regroup *regroup, const Group *group)
{
    uint64 sum = 0;

    for (int i = group->first; i < group->end; i++)
        sum += regroup->segments[i]->generation;
    return sum;
}

static bool is_settled(Regroup *regroup, const Group *group)
{
    uint32 bucket = regroup->segments[group->first]->bucket;
    int found = bucket_find_summary(regroup->summaries, regroup->summary_count, bucket);

    if (group->changed)
        return false;
    if (bucket == regroup->open_bucket)
        return regroup->run == 0;
    if (found < 0 || regroup->summaries[found]->credit != fingerprint(regroup, group))
        return false;
    regroup->summary_kept[found] = true;
    return true;
}

static void write_summary(const Regroup *regroup, const Group *group, uint32 bucket)
{
    Relation rel = regroup->survey->rel;
    int count = group->end - group->first;
    Entry *segments = palloc(sizeof(Entry) * count);
    int part_count;
    EntryEdit edit;

    for (int i = 0; i < count; i++)
        segments[i] = *regroup->segments[group->first + i];

    NewPart *parts = zone_summarize(rel, segments, count, &part_count);
    Entry note = metadata_entry_write(rel, ENTRY_SUMMARY, bucket, parts, part_count);

    directory_edit(rel, note.slot, &edit)->credit = fingerprint(regroup, group);
    directory_save(&edit);
    pfree(segments);
}

static void renumber(Regroup *regroup, const Group *group)
{
    Relation rel = regroup->survey->rel;
    uint32 bucket = (uint32)meta_advance(rel, COUNTER_BUCKET, 1);

    write_summary(regroup, group, bucket);
    for (int i = group->first; i < group->end; i++) {
        EntryEdit edit;

        directory_edit(rel, regroup->segments[i]->slot, &edit)->bucket = bucket;
        directory_save(&edit);
    }
    regroup->worked = true;
}

static void regroup_run(Regroup *regroup, const Run *run)
{
    const Entry **segments = regroup->segments;
    int count = 0;

    for (int i = 0; i < run->count; i++)
        if (run->pieces[i]->entry->kind == ENTRY_SEGMENT)
            segments[count++] = run->pieces[i]->entry;

    regroup->run = run->id;
    regroup->group_count = 0;
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && segments[end]->bucket == segments[first]->bucket;)
            end++;
        split_group(regroup, make_group(regroup, first, end, false));
    }
    for (int g = 0; g < regroup->group_count; g++) {
        if (!is_settled(regroup, &regroup->groups[g])) {
            regroup->poll();
            renumber(regroup, &regroup->groups[g]);
        }
    }
}

static bool grid_is_used(const TableState *survey, uint32 grid)
{
    for (int r = 0; r < survey->run_count; r++)
        if (survey->runs[r].pieces[0]->grid == grid)
            return true;
    return false;
}

static void retire_notes(Regroup *regroup)
{
    const TableState *survey = regroup->survey;

    for (int i = 0; i < regroup->summary_count; i++) {
        if (!regroup->summary_kept[i]) {
            metadata_entry_retire(survey->rel, regroup->summaries[i]);
            regroup->worked = true;
        }
    }
    for (int i = 0; i < survey->layout->metadata_count; i++) {
        const Entry *note = &survey->layout->metadata[i];

        if (note->kind == ENTRY_CURVE && !grid_is_used(survey, note->bucket)) {
            metadata_entry_retire(survey->rel, note);
            regroup->worked = true;
        }
    }
}

bool bucket_rebalance(TableState *survey, void (*poll)(void))
{
    Regroup regroup = {.survey = survey, .poll = poll, .summary_bytes = BLCKSZ};
    Meta meta;

    if (!meta_read(survey->rel, &meta))
        return false;
    regroup.open_bucket = meta.open_bucket;
    regroup.summaries = bucket_summaries(survey->layout, &regroup.summary_count);
    regroup.summary_kept = palloc0(sizeof(bool) * regroup.summary_count);
    for (int i = 0; i < regroup.summary_count; i++)
        regroup.summary_bytes = Max(regroup.summary_bytes, regroup.summaries[i]->bytes);
    regroup.segments = palloc(sizeof(Entry *) * survey->layout->count);
    regroup.groups = palloc(sizeof(Group) * survey->layout->count);

    regroup_run(&regroup, &survey->loose);
    for (int r = 0; r < survey->run_count; r++)
        regroup_run(&regroup, &survey->runs[r]);
    retire_notes(&regroup);
    return regroup.worked;
}

void bucket_rebalance_order_scans(TableState *survey)
{
    for (const Run *run = survey->runs; run < survey->runs + survey->run_count; run++) {
        int in_order = 1;

        while (in_order < run->count &&
               run->pieces[in_order - 1]->entry->arrival < run->pieces[in_order]->entry->arrival)
            in_order++;
        for (int i = in_order; i < run->count; i++) {
            uint64 generation = meta_advance(survey->rel, COUNTER_GENERATION, 1);
            EntryEdit edit;

            directory_edit(survey->rel, run->pieces[i]->entry->slot, &edit)->arrival =
                generation << SEGMENT_ROW_BITS;
            directory_save(&edit);
        }
    }
}
