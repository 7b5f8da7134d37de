/* Sets up the shared memory of a parallel aggregation, and keeps its processes in step. */
#include "postgres.h"

#include "port/atomics.h"
#include "storage/barrier.h"
#include "utils/wait_event.h"

#include "agg/team.h"
#include "compat.h"

/* The exchanges follow. */
typedef struct SharedTeam {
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
} SharedTeam;

struct Team {
    SharedTeam *shared;
    dsa_area *area;
    int participant; /* 0 is the leader */
    bool is_gatherer;
};

Size team_shared_size(int stages, int workers)
{
    return MAXALIGN(sizeof(SharedTeam)) + stages * exchange_shared_size(workers + 1);
}

static SharedExchange *shared_exchange(SharedTeam *shared, int stage)
{
    return (SharedExchange *)((char *)shared + team_shared_size(stage, shared->participants - 1));
}

static Team *make_team(SharedTeam *shared, dsa_area *area, int participant)
{
    Team *team = palloc(sizeof(Team));

    *team = (Team){.shared = shared, .area = area, .participant = participant};
    return team;
}

static void start_over(SharedTeam *shared)
{
    BarrierInit(&shared->barrier, 0);
    shared->leader_is_in = false;
    pg_atomic_init_u32(&shared->has_many_groups, 0);
}

Team *team_create(void *memory, int stages, ParallelContext *context, dsa_area *area)
{
    SharedTeam *shared = memory;

    if (context->seg == NULL || area == NULL)
        return NULL;
    shared->stages = stages;
    shared->participants = context->nworkers + 1;
    shared->segment = dsm_segment_handle(context->seg);
    SharedFileSetInit(&shared->files, context->seg);
    pg_atomic_init_u32(&shared->has_run, 0);
    pg_atomic_init_u32(&shared->had_many_groups, 0);
    pg_atomic_init_u64(&shared->file_bytes, 0);
    start_over(shared);
    for (int stage = 0; stage < stages; stage++)
        exchange_shared_init(shared_exchange(shared, stage), shared->participants, stage);
    return make_team(shared, area, 0);
}

Team *team_attach(void *memory, dsa_area *area)
{
    SharedTeam *shared = memory;

    SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
    return make_team(shared, area, ParallelWorkerNumber + 1);
}

void team_reset(Team *team)
{
    SharedTeam *shared = team->shared;

    for (int stage = 0; stage < shared->stages; stage++)
        exchange_shared_reset(shared_exchange(shared, stage), team->area);
    SharedFileSetDeleteAll(&shared->files);
    start_over(shared);
}

void team_leave(Team *team, AggTally *tally)
{
    SharedTeam *shared = team->shared;

    tally->file_bytes += pg_atomic_fetch_add_u64(&shared->file_bytes, (int64)tally->file_bytes);
    tally->has_run |= pg_atomic_read_u32(&shared->has_run) != 0;
    tally->has_many_groups |= pg_atomic_read_u32(&shared->had_many_groups) != 0;
    pfree(team);
}

ExchangePort team_port(const Team *team, int stage)
{
    return (ExchangePort){shared_exchange(team->shared, stage), team->area, &team->shared->files,
                          team->participant};
}

int team_begin(Team *team)
{
    int missed = BarrierAttach(&team->shared->barrier);

    if (missed == 0 && team->participant == 0)
        team->shared->leader_is_in = true;
    team->is_gatherer = false;
    return missed;
}

void team_meet(Team *team, bool has_many_groups)
{
    SharedTeam *shared = team->shared;

    pg_atomic_write_u32(&shared->has_run, 1);
    if (has_many_groups) {
        pg_atomic_write_u32(&shared->has_many_groups, 1);
        pg_atomic_write_u32(&shared->had_many_groups, 1);
    }

    bool elected = BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);

    team->is_gatherer = shared->leader_is_in ? team->participant == 0 : elected;
}

void team_end(Team *team)
{
    BarrierDetach(&team->shared->barrier);
}

bool team_has_many_groups(const Team *team)
{
    return pg_atomic_read_u32(&team->shared->has_many_groups) != 0;
}

bool team_is_gatherer(const Team *team)
{
    return team->is_gatherer;
}
