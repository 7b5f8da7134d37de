/* Sets up the shared memory of a parallel aggregation, and keeps its processes in step. */
#include "postgres.h"

#include "port/atomics.h"
#include "storage/barrier.h"
#include "utils/wait_event.h"

#include "query/exec/parallel_state.h"
#include "compat.h"

/* The exchanges follow. */
typedef struct SharedParallelState {
    int agg_count;
    int participants;
    dsm_handle segment;
    SharedFileSet files;
    Barrier barrier;
    bool leader_is_in; /* from before the first barrier */
    pg_atomic_uint32 has_many_groups;

    /* These outlast a reset. */
    pg_atomic_uint32 has_run;
    pg_atomic_uint32 had_many_groups;
    pg_atomic_uint64 file_bytes;
} SharedParallelState;

struct ParallelState {
    SharedParallelState *shared;
    int participant; /* 0 is the leader */
    bool is_gatherer;
};

Size parallel_state_shared_size(int agg_count, int workers)
{
    return MAXALIGN(sizeof(SharedParallelState)) + agg_count * exchange_shared_size(workers + 1);
}

static SharedExchange *shared_exchange(SharedParallelState *shared, int agg_number)
{
    return (SharedExchange *)((char *)shared +
                              parallel_state_shared_size(agg_number, shared->participants - 1));
}

static ParallelState *make_state(SharedParallelState *shared, int participant)
{
    ParallelState *parallel = palloc(sizeof(ParallelState));

    *parallel = (ParallelState){.shared = shared, .participant = participant};
    return parallel;
}

static void start_over(SharedParallelState *shared)
{
    BarrierInit(&shared->barrier, 0);
    shared->leader_is_in = false;
    pg_atomic_init_u32(&shared->has_many_groups, 0);
    for (int agg_number = 0; agg_number < shared->agg_count; agg_number++)
        exchange_shared_init(shared_exchange(shared, agg_number), shared->participants, agg_number);
}

ParallelState *parallel_state_create(void *memory, int agg_count, ParallelContext *context)
{
    SharedParallelState *shared = memory;

    if (context->seg == NULL)
        return NULL;
    shared->agg_count = agg_count;
    shared->participants = context->nworkers + 1;
    shared->segment = dsm_segment_handle(context->seg);
    SharedFileSetInit(&shared->files, context->seg);
    pg_atomic_init_u32(&shared->has_run, 0);
    pg_atomic_init_u32(&shared->had_many_groups, 0);
    pg_atomic_init_u64(&shared->file_bytes, 0);
    start_over(shared);
    return make_state(shared, 0);
}

ParallelState *parallel_state_attach(void *memory)
{
    SharedParallelState *shared = memory;

    SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
    return make_state(shared, ParallelWorkerNumber + 1);
}

void parallel_state_reset(ParallelState *parallel)
{
    SharedParallelState *shared = parallel->shared;

    SharedFileSetDeleteAll(&shared->files);
    start_over(shared);
}

void parallel_state_leave(ParallelState *parallel, AggCounters *counters)
{
    SharedParallelState *shared = parallel->shared;

    counters->file_bytes +=
        pg_atomic_fetch_add_u64(&shared->file_bytes, (int64)counters->file_bytes);
    counters->has_run |= pg_atomic_read_u32(&shared->has_run) != 0;
    counters->has_many_groups |= pg_atomic_read_u32(&shared->had_many_groups) != 0;
    pfree(parallel);
}

ExchangePort parallel_state_port(const ParallelState *parallel, int agg_number)
{
    return (ExchangePort){shared_exchange(parallel->shared, agg_number), &parallel->shared->files,
                          parallel->participant};
}

bool parallel_state_begin(ParallelState *parallel)
{
    if (BarrierAttach(&parallel->shared->barrier) > 0) {
        parallel_state_end(parallel);
        return false;
    }
    if (parallel->participant == 0)
        parallel->shared->leader_is_in = true;
    return true;
}

void parallel_state_barrier(ParallelState *parallel, bool has_many_groups)
{
    SharedParallelState *shared = parallel->shared;

    pg_atomic_write_u32(&shared->has_run, 1);
    if (has_many_groups) {
        pg_atomic_write_u32(&shared->has_many_groups, 1);
        pg_atomic_write_u32(&shared->had_many_groups, 1);
    }

    bool elected = BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);

    parallel->is_gatherer = shared->leader_is_in ? parallel->participant == 0 : elected;
}

void parallel_state_wait(ParallelState *parallel)
{
    BarrierArriveAndWait(&parallel->shared->barrier, PG_WAIT_EXTENSION);
}

void parallel_state_end(ParallelState *parallel)
{
    BarrierDetach(&parallel->shared->barrier);
}

bool parallel_state_has_many_groups(const ParallelState *parallel)
{
    return pg_atomic_read_u32(&parallel->shared->has_many_groups) != 0;
}

bool parallel_state_is_gatherer(const ParallelState *parallel)
{
    return parallel->is_gatherer;
}
