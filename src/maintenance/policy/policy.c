/* The decisions of maintenance: see policy.h. */
#include "postgres.h"

#include "maintenance/policy/policy.h"

/*
 * Rent or buy. While there is room, a batch becomes a run of its own. Otherwise every run earns
 * credit at the same rate, until one has as much as it has rows: that pays for rewriting it, and
 * all newer ones go with it. This is Greedy-Dual of Mathieu et al. (arXiv 2011.02615).
 *
 * So that older runs need no update, a run stores not its own credit but what all older ones were
 * given by the merges that made it. A run's credit is then the sum of that over the newer runs.
 */
PolicyMerge policy_merge_runs(const PolicyRun *runs, int count, int limit)
{
    PolicyMerge merge = {count, 0};
    uint64 least_missing = PG_UINT64_MAX;
    uint64 earned = 0;

    if (count < limit)
        return merge;
    for (int i = count - 1; i >= 0; i--) {
        uint64 missing = runs[i].rows > earned ? runs[i].rows - earned : 0;

        earned += runs[i].credit;
        if (i < limit && missing <= least_missing) {
            least_missing = missing;
            merge = (PolicyMerge){i, earned + missing};
        }
    }
    return merge;
}

int policy_merge_quiet_runs(const PolicyRun *runs, int count, uint64 batch, int ratio)
{
    int first = count;
    uint64 newer = batch;

    for (int i = count - 1; i >= 0; i--) {
        if (newer > 0 && runs[i].rows <= newer * ratio)
            first = i;
        newer += runs[i].rows;
    }
    return first;
}

/* The first group within a span that has no item to keep. */
static PolicySpan group_within(const PolicyItem *items, PolicySpan span, int ratio)
{
    while (span.first < span.end) {
        int largest = -1;
        uint64 total = 0;

        for (int i = span.first; i < span.end; i++) {
            total += items[i].rows;
            if (items[i].state == POLICY_SMALL &&
                (largest < 0 || items[i].rows > items[largest].rows))
                largest = i;
        }
        if (largest < 0)
            return span;
        if (span.end - span.first > 1 &&
            items[largest].rows <= (uint64)ratio * (total - items[largest].rows))
            return span;

        /* Each side has under 1/ratio of the rows, which bounds the recursion. */
        PolicySpan before = group_within(items, (PolicySpan){span.first, largest}, ratio);

        if (before.first < before.end)
            return before;
        span.first = largest + 1;
    }
    return span;
}

PolicySpan policy_next_group(const PolicyItem *items, int count, int from, int ratio)
{
    for (int first = from; first < count; first++) {
        int end = first;

        while (end < count && items[end].state != POLICY_KEEP)
            end++;

        PolicySpan group = group_within(items, (PolicySpan){first, end}, ratio);

        if (group.first < group.end)
            return group;
        first = end;
    }
    return (PolicySpan){count, count};
}

bool policy_bucket_too_large(uint64 bytes, uint64 bucket_size)
{
    return bytes > bucket_size + bucket_size / 2;
}

bool policy_buckets_merge(uint64 left, uint64 right, uint64 merged, uint64 bucket_size)
{
    return Min(left, right) < bucket_size / 4 && !policy_bucket_too_large(merged, bucket_size);
}
