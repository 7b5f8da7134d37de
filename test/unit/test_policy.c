/* The merge policy, simulated: the runs that it leaves, and how often it rewrites a row. */
#include "postgres.h"

#include "maintenance/policy/policy.h"
#include "standalone.h"

#define MOST_ITEMS 64

/* Feeds batches to the policy, and returns how often a row was written, on average. */
static double simulate_runs(int batches, int limit, uint64 largest_batch)
{
    PolicyRun runs[MOST_ITEMS];
    uint64 inserted = 0;
    uint64 written = 0;
    int count = 0;

    for (int batch = 0; batch < batches; batch++) {
        PolicyMerge merge = policy_merge_runs(runs, count, limit);
        uint64 rows = 1 + random_below(largest_batch);

        CHECK(count == limit || merge.first == count);
        inserted += rows;
        while (count > merge.first)
            rows += runs[--count].rows;
        runs[count++] = (PolicyRun){rows, merge.credit};
        written += rows;
        CHECK(count <= limit);
    }
    return (double)written / (double)inserted;
}

static void test_runs(void)
{
    CHECK(simulate_runs(8, 8, 1) == 1);
    CHECK(simulate_runs(200, 1, 1) == 100.5);
    CHECK(simulate_runs(200, 8, 1) <= 3.5);
    CHECK(simulate_runs(1000, 8, 1) <= 4.5);
    CHECK(simulate_runs(1000, 8, 100000) <= 5);
}

static void test_lowered_limit(void)
{
    const PolicyRun runs[] = {{1000, 0}, {100, 0}, {10, 0}, {1, 0}};

    CHECK(policy_merge_runs(runs, 4, 5).first == 4);
    CHECK(policy_merge_quiet_runs((PolicyRun[]){{900, 0}, {90, 0}}, 2, 0, 8) == 2);
    CHECK(policy_merge_quiet_runs((PolicyRun[]){{900, 0}, {90, 0}}, 2, 12, 8) == 1);
    CHECK(policy_merge_quiet_runs((PolicyRun[]){{900, 0}, {110, 0}}, 2, 3, 8) == 0);
    for (int limit = 1; limit <= 4; limit++)
        CHECK(policy_merge_runs(runs, 4, limit).first == limit - 1);
}

static bool group_is(const PolicyItem *items, int count, int from, int first, int end)
{
    PolicySpan group = policy_next_group(items, count, from, 2);

    return first == end ? group.first == group.end : group.first == first && group.end == end;
}

static void test_groups(void)
{
    const PolicyItem items[] = {{10, POLICY_SMALL}, {900, POLICY_KEEP}, {400, POLICY_SMALL},
                                {10, POLICY_SMALL}, {6, POLICY_DUE},    {900, POLICY_KEEP},
                                {900, POLICY_DUE},  {300, POLICY_SMALL}};

    CHECK(group_is(items, 4, 0, 0, 0));
    CHECK(group_is(items, 8, 0, 3, 5));
    CHECK(group_is(items, 8, 4, 4, 5));
    CHECK(group_is(items, 8, 5, 6, 8));
    CHECK(group_is(items, 8, 7, 0, 0));
    CHECK(policy_next_group(items, 4, 0, POLICY_ANY_RATIO).end == 4);
}

/* Rows that come one at a time are in few pieces, each half as large again when it is rewritten. */
static void test_trickle(void)
{
    const int rows = 60000;
    PolicyItem items[MOST_ITEMS];
    uint64 written = 0;
    int count = 0;

    for (int row = 0; row < rows; row++) {
        items[count++] = (PolicyItem){1, POLICY_DUE};

        PolicySpan group = policy_next_group(items, count, 0, 2);
        uint64 merged = 0;

        CHECK(group.first >= 0 && group.first < group.end && group.end == count);
        while (count > group.first)
            merged += items[--count].rows;
        items[count++] = (PolicyItem){merged, POLICY_SMALL};
        written += merged;
        CHECK(count <= 12);
    }
    CHECK(written <= (uint64)rows * 16);
}

static void test_buckets(void)
{
    CHECK(!policy_bucket_too_large(1500, 1000));
    CHECK(policy_bucket_too_large(1501, 1000));
    CHECK(policy_buckets_merge(249, 1000, 1249, 1000));
    CHECK(policy_buckets_merge(1000, 249, 1249, 1000));
    CHECK(!policy_buckets_merge(250, 250, 500, 1000));
    CHECK(!policy_buckets_merge(100, 1450, 1550, 1000));
}

int main(void)
{
    seed_random(1);
    printf("1..5\n");
    test_runs();
    printf("ok 1 - runs stay within the limit, at a low cost\n");
    test_lowered_limit();
    printf("ok 2 - a lowered limit is met by one merge\n");
    test_groups();
    printf("ok 3 - neighbours are grouped by size\n");
    test_trickle();
    printf("ok 4 - a trickle is rewritten a logarithmic number of times\n");
    test_buckets();
    printf("ok 5 - buckets split and merge at their limits\n");
    return 0;
}
