/*
 * Chooses a table's next task and runs it. In order of precedence: expire rows, go on with a
 * recluster, plan a new one, fold a merge mode's history, rewrite small or much deleted segments
 * where they lie, regroup buckets, and clean the indexes. A due task ends by regrouping, so that
 * its commit leaves no bucket out of size.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "maintenance/task/expire.h"
#include "maintenance/policy/version_merge_plan.h"
#include "maintenance/task/history.h"
#include "maintenance/task/recluster.h"
#include "maintenance/policy/bucket_rebalance.h"
#include "storage/page/meta.h"
#include "storage/segment/tail.h"
#include "table/clone/shared_file.h"
#include "storage/relation/run_as_owner.h"
#include "table/vacuum/reclaim.h"
#include "table/vacuum/index_cleanup.h"
#include "maintenance/policy/overlap_depth.h"
#include "maintenance/task/task.h"

/* Indexes are read whole to be cleaned, so that waits until one entry in so many is dead. */
#define CLEAN_ONE_IN 5

/* Others can add runs between the steps of a pass; it merges everything at most so often. */
#define MOST_WHOLE_MERGES 3

struct Pass {
    PassRequest request;
    MemoryContext context;
    MemoryContext scratch; /* for one step */

    /* A change of either starts the pass again. */
    Oid file;
    uint32 key_stamp;

    uint64 horizon; /* the first generation that the pass does not cover */
    Expiry expiry;
    Recluster *recluster;
    const char *recluster_task;
    int whole_merges;
    uint64 fold_fence; /* the first generation after the reclusters, or 0 */
    bool regrouped;
    bool indexes_tried;
    bool index_pinned;
    ReclaimResult reclaimed;
    PassOutlook outlook;
};

static void check_interrupts(void)
{
    CHECK_FOR_INTERRUPTS();
}

Pass *pass_create(const PassRequest *request)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta pass", ALLOCSET_SMALL_SIZES);
    Pass *pass = MemoryContextAllocZero(context, sizeof(Pass));

    pass->request = *request;
    if (request->poll == NULL)
        pass->request.poll = check_interrupts;
    pass->context = context;
    pass->scratch = AllocSetContextCreate(context, "append_delta task", ALLOCSET_DEFAULT_SIZES);
    return pass;
}

void pass_destroy(Pass *pass)
{
    MemoryContextDelete(pass->context);
}

PassOutlook pass_outlook(const Pass *pass)
{
    return pass->outlook;
}

static void forget_recluster(Pass *pass)
{
    if (pass->recluster != NULL)
        recluster_end(pass->recluster);
    pass->recluster = NULL;
}

static void start_if_new(Pass *pass, Relation rel)
{
    TableOptions options;

    options_get(rel, &options);
    if (pass->file == compat_relation_file(rel) && pass->key_stamp == options.key_stamp)
        return;

    Meta meta;

    forget_recluster(pass);
    pass->file = compat_relation_file(rel);
    pass->key_stamp = options.key_stamp;
    pass->expiry = (Expiry){0};
    pass->whole_merges = 0;
    pass->fold_fence = 0;
    pass->regrouped = false;
    pass->horizon = 0;
    if (meta_read(rel, &meta)) {
        EntrySnapshot *layout;

        tail_seal(rel);
        layout = entry_snapshot_for_maintenance(rel);
        for (int i = 0; i < layout->count; i++)
            pass->horizon = Max(pass->horizon, layout->entries[i].generation + 1);
    }
}

/* An entry is freed in two rounds; on a quiet server the second can follow the first at once. */
static void reclaim(Pass *pass, Relation rel)
{
    uint32 freed = 0;

    for (int round = 0; round < 2; round++) {
        pass->reclaimed = reclaim_space(rel);
        freed += pass->reclaimed.entries_freed;
        if (pass->reclaimed.entries_waiting == 0)
            break;
    }
    shared_file_release_unused(rel);
    if (freed > 0) {
        history_begin(RelationGetRelid(rel), "reclaim", pass->request.trigger, DEPTH_UNKNOWN);
        history_finish(0, DEPTH_UNKNOWN);
    }
}

static void begin_task(const Pass *pass, TableState *survey, const char *task)
{
    Oid relid = RelationGetRelid(survey->rel);

    history_begin(relid, task, pass->request.trigger, overlap_depth(survey->map).max);
    progress_start(relid, task);
}

static void report_end(Relation rel, uint64 rows)
{
    CommandCounterIncrement();
    history_finish(rows, overlap_depth(table_state_read(rel)->map).max);
    progress_end();
}

/*
 * Optimizing regroups only once, at its end. The summaries then go to reclaimed space, and do not
 * keep VACUUM from cutting the forwarding maps off the end of the file.
 */
static void end_task(Pass *pass, Relation rel, uint64 rows)
{
    pass->regrouped = pass->request.goal != GOAL_OPTIMAL;
    if (pass->regrouped) {
        CommandCounterIncrement();
        progress_phase("summarizing", 0);
        bucket_rebalance(table_state_read(rel), pass->request.poll);
    }
    report_end(rel, rows);
}

static bool plan_recluster(Pass *pass, TableState *survey, ReclusterPlan *plan)
{
    PassGoal goal = pass->request.goal;

    if (goal == GOAL_OPTIMAL)
        return recluster_plan_everything(survey, plan) && pass->whole_merges++ < MOST_WHOLE_MERGES;
    if (version_merge_plan_merges_all(survey, goal) && pass->whole_merges++ == 0)
        return recluster_plan_everything(survey, plan);
    return recluster_plan_due(survey, goal, plan) ||
           (goal == GOAL_IDLE && recluster_plan_small_runs(survey, plan));
}

static bool run_recluster(Pass *pass, TableState *survey)
{
    const PassRequest *request = &pass->request;
    ReclusterPlan plan;
    uint64 rows = 0;

    if (pass->recluster == NULL) {
        if (survey->options.key_count == 0 || !plan_recluster(pass, survey, &plan))
            return false;
        pass->recluster_task = plan.task;
    }
    begin_task(pass, survey, pass->recluster_task);
    if (pass->recluster == NULL)
        pass->recluster = recluster_begin(survey, &plan, pass->context, request->poll);
    if (!recluster_step(pass->recluster, survey, request->one_transaction, request->poll, &rows))
        forget_recluster(pass);
    end_task(pass, survey->rel, rows);
    return true;
}

/* The first neighbours that should be rewritten where they lie, and their run; or NULL. */
static const Run *find_untidy(const TableState *survey, PassGoal goal, PolicySpan *group)
{
    bool has_key = survey->options.key_count > 0;
    const Run *runs = has_key ? survey->runs : &survey->loose;

    for (int r = 0; r < (has_key ? survey->run_count : 1); r++) {
        *group = table_state_next_group(&runs[r], 0, goal);
        if (group->first < group->end)
            return &runs[r];
    }
    return NULL;
}

static bool run_tidy(Pass *pass, TableState *survey)
{
    PolicySpan group;
    const Run *run = find_untidy(survey, pass->request.goal, &group);

    if (run == NULL)
        return false;

    Rewrite rewrite = {.survey = survey,
                       .inputs = run->pieces + group.first,
                       .run = run->id,
                       .credit = run->credit};
    uint64 bytes = 0;
    uint64 rows = 0;

    while (rewrite.count < group.end - group.first &&
           !table_state_task_is_full(survey, bytes, rows, 1)) {
        bytes += rewrite.inputs[rewrite.count]->bytes;
        rows += rewrite.inputs[rewrite.count++]->live;
    }
    begin_task(pass, survey, table_state_name_task(rewrite.inputs, rewrite.count));
    if (survey->options.curve != CURVE_LINEAR)
        rewrite.grid = curve_boundaries_load(survey->rel, &survey->options, survey->layout,
                                             rewrite.inputs[0]->grid);
    end_task(pass, survey->rel, rewrite_pieces(&rewrite, pass->request.poll));
    return true;
}

static bool run_fold(Pass *pass, TableState *survey)
{
    PolicySpan group;
    Meta meta;

    if (pass->fold_fence == 0 && meta_read(survey->rel, &meta))
        pass->fold_fence = meta.counters[COUNTER_GENERATION];

    const Run *run = version_merge_plan_find(survey, pass->request.goal, pass->fold_fence, &group);

    if (run == NULL)
        return false;

    Rewrite rewrite = {.survey = survey,
                       .inputs = run->pieces + group.first,
                       .count = group.end - group.first,
                       .run = run->id,
                       .credit = run->credit};

    begin_task(pass, survey, "fold");
    end_task(pass, survey->rel, rewrite_pieces(&rewrite, pass->request.poll));
    return true;
}

/* Whether there is work is known only by doing it, so the task is reported afterwards. */
static bool run_regroup(Pass *pass, TableState *survey)
{
    if (pass->regrouped)
        return false;
    pass->regrouped = true;
    if (!bucket_rebalance(survey, pass->request.poll))
        return false;
    begin_task(pass, survey, "regroup buckets");
    report_end(survey->rel, 0);
    return true;
}

static bool run_clean_indexes(Pass *pass, TableState *survey)
{
    uint64 dead = pass->reclaimed.rows_in_indexes;
    uint64 live = 0;

    for (int i = 0; i < survey->layout->count; i++)
        live += survey->pieces[i].live;
    if (dead == 0 || pass->indexes_tried ||
        (pass->request.goal != GOAL_OPTIMAL && dead * CLEAN_ONE_IN < live + dead))
        return false;

    pass->indexes_tried = true;
    begin_task(pass, survey, "clean indexes");
    pass->index_pinned = !index_cleanup_for_maintenance(survey->rel, pass->request.poll);
    report_end(survey->rel, pass->index_pinned ? 0 : dead);
    return true;
}

static void finish_pass(Pass *pass, TableState *survey)
{
    PolicySpan group;
    ReclusterPlan plan;

    if (pass->request.goal == GOAL_OPTIMAL)
        bucket_rebalance_order_scans(survey);
    pass->outlook.blocked = survey->blocked || pass->reclaimed.entries_waiting > 0;
    pass->outlook.blocked |= shared_file_sweep();
    pass->outlook.blocked |= pass->expiry.blocked || pass->index_pinned;
    pass->outlook.expires = pass->expiry.due;
    pass->outlook.wants_idle =
        pass->request.goal == GOAL_DUE && (find_untidy(survey, GOAL_IDLE, &group) != NULL ||
                                           recluster_plan_small_runs(survey, &plan) ||
                                           version_merge_plan_merges_all(survey, GOAL_IDLE));
}

static bool run_next_task(Pass *pass, Relation rel)
{
    if (expire_step(&pass->expiry, rel, pass->request.trigger, pass->request.poll))
        return true;

    TableState *survey = table_state_read(rel);

    survey->purges = pass->request.purges;
    table_state_assess(survey, pass->request.goal, pass->horizon);
    if (run_recluster(pass, survey) || run_fold(pass, survey) || run_tidy(pass, survey) ||
        run_regroup(pass, survey) || run_clean_indexes(pass, survey))
        return true;
    finish_pass(pass, survey);
    return false;
}

/*
 * Those commands wait for older snapshots, which could miss rows in the new index or still see the
 * detached partition. A step reads one table, and its lock keeps them off that one. The flag has no
 * effect on horizons, and the transaction's end clears it.
 */
void pass_dedicate_transaction(void)
{
    LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
    MyProc->statusFlags |= PROC_IN_SAFE_IC;
    ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
    LWLockRelease(ProcArrayLock);
}

bool pass_step(Pass *pass, Relation rel)
{
    MemoryContext previous = MemoryContextSwitchTo(pass->scratch);
    Caller caller = run_as_owner_enter(rel);

    start_if_new(pass, rel);
    reclaim(pass, rel);

    PushActiveSnapshot(GetTransactionSnapshot());

    bool worked = run_next_task(pass, rel);

    PopActiveSnapshot();
    run_as_owner_leave(caller);
    MemoryContextSwitchTo(previous);
    MemoryContextReset(pass->scratch);
    return worked;
}
