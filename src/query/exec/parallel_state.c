/* Sets up the shared memory of a parallel aggregation, and keeps its processes in step. */
#include "postgres.h"

#include "port/atomics.h"
#include "storage/barrier.h"
#include "utils/wait_event.h"

#include "query/exec/parallel_state.h"
#include "compat.h"

/* The exchanges follow. */
typedef struct SharedParallelState {
    int stages;
    int participants;
    dsm_handle segment;
    SharedFileSet files;
    Barrier barrier;
    bool leader_is_in; /* from before the first meeting */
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

Size parallel_state_shared_size(int stages, int workers)
{
    return MAXALIGN(sizeof(SharedParallelState)) + stages * exchange_shared_size(workers + 1);
}

static SharedExchange *shared_exchange(SharedParallelState *shared, int stage)
{
    return (SharedExchange *)((char *)shared +
                              parallel_state_shared_size(stage, shared->participants - 1));
}

static ParallelState *make_team(SharedParallelState *shared, int participant)
{
    ParallelState *team = palloc(sizeof(ParallelState));

    *team = (ParallelState){.shared = shared, .participant = participant};
    return team;
}

static void start_over(SharedParallelState *shared)
{
    BarrierInit(&shared->barrier, 0);
    shared->leader_is_in = false;
    pg_atomic_init_u32(&shared->has_many_groups, 0);
    for (int stage = 0; stage < shared->stages; stage++)
        exchange_shared_init(shared_exchange(shared, stage), shared->participants, stage);
}

ParallelState *parallel_state_create(void *memory, int stages, ParallelContext *context)
{
    SharedParallelState *shared = memory;

    if (context->seg == NULL)
        return NULL;
    shared->stages = stages;
    shared->participants = context->nworkers + 1;
    shared->segment = dsm_segment_handle(context->seg);
    SharedFileSetInit(&shared->files, context->seg);
    pg_atomic_init_u32(&shared->has_run, 0);
    pg_atomic_init_u32(&shared->had_many_groups, 0);
    pg_atomic_init_u64(&shared->file_bytes, 0);
    start_over(shared);
    return make_team(shared, 0);
}

ParallelState *parallel_state_attach(void *memory)
{
    SharedParallelState *shared = memory;

    SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
    return make_team(shared, ParallelWorkerNumber + 1);
}

void parallel_state_reset(ParallelState *team)
{
    SharedParallelState *shared = team->shared;

    SharedFileSetDeleteAll(&shared->files);
    start_over(shared);
}

void parallel_state_leave(ParallelState *team, AggCounters *tally)
{
    SharedParallelState *shared = team->shared;

    tally->file_bytes += pg_atomic_fetch_add_u64(&shared->file_bytes, (int64)tally->file_bytes);
    tally->has_run |= pg_atomic_read_u32(&shared->has_run) != 0;
    tally->has_many_groups |= pg_atomic_read_u32(&shared->had_many_groups) != 0;
    pfree(team);
}

ExchangePort parallel_state_port(const ParallelState *team, int stage)
{
    return (ExchangePort){shared_exchange(team->shared, stage), &team->shared->files,
                          team->participant};
}

bool parallel_state_begin(ParallelState *team)
{
    if (BarrierAttach(&team->shared->barrier) > 0) {
        parallel_state_end(team);
        return false;
    }
    if (team->participant == 0)
        team->shared->leader_is_in = true;
    return true;
}

void parallel_state_meet(ParallelState *team, bool has_many_groups)
{
    SharedParallelState *shared = team->shared;

    pg_atomic_write_u32(&shared->has_run, 1);
    if (has_many_groups) {
        pg_atomic_write_u32(&shared->has_many_groups, 1);
        pg_atomic_write_u32(&shared->had_many_groups, 1);
    }

    bool elected = BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);

    team->is_gatherer = shared->leader_is_in ? team->participant == 0 : elected;
}

void parallel_state_wait(ParallelState *team)
{
    BarrierArriveAndWait(&team->shared->barrier, PG_WAIT_EXTENSION);
}

void parallel_state_end(ParallelState *team)
{
    BarrierDetach(&team->shared->barrier);
}

bool parallel_state_has_many_groups(const ParallelState *team)
{
    return pg_atomic_read_u32(&team->shared->has_many_groups) != 0;
}

bool parallel_state_is_gatherer(const ParallelState *team)
{
    return team->is_gatherer;
}
