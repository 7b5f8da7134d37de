/*
 * Each process groups its own rows, and writes the groups to exchanges. Those of DISTINCT are
 * merged first, into the main aggregation. A process that comes after the input is read has no
 * part.
 */
#include "postgres.h"

#include "query/agg/agg_input.h"
#include "query/agg/distinct_agg.h"
#include "query/exec/operator_steps.h"

#define BATCHES_PER_REVIEW 16

/* With this many blocks in a process's bags, selecting from even a few groups is worth sharing. */
#define MANY_BAG_BLOCKS 64

enum {
    STEP_READ,
    STEP_LATER
};

static int exchange_count(const AggSink *sink)
{
    return list_length(sink->aggs) + (sink->bags != NULL);
}

static Size share_of(Size memory, const AggSink *sink)
{
    return memory / Max(exchange_count(sink), 1);
}

Size agg_input_exchanges_size(const AggSink *sink, int participants)
{
    return exchange_count(sink) * exchange_shared_size(participants);
}

static SharedExchange *shared_exchange(const Operator *op, int number)
{
    return (SharedExchange *)((char *)op->shared + MAXALIGN(sizeof(SharedAgg)) +
                              number * exchange_shared_size(op->parallel->participants));
}

void agg_input_init_shared(Operator *op, const AggSink *sink)
{
    ((SharedAgg *)op->shared)->first_limit = grant_limit(&op->grant);
    for (int i = 0; op->parallel && i < exchange_count(sink); i++)
        exchange_shared_init(shared_exchange(op, i), op->parallel->participants, i);
}

bool agg_input_has_many_groups(const AggSink *sink)
{
    ListCell *cell;

    foreach (cell, sink->aggs) {
        if (((PartitionedAgg *)lfirst(cell))->has_many_groups)
            return true;
    }
    return sink->bags && sink->key_count > 0 && sink->bags->block_count >= MANY_BAG_BLOCKS;
}

void agg_input_review_memory(Operator *op, AggSink *sink)
{
    Size share = share_of(grant_room(&op->grant), sink);
    Size bytes = 0;
    ListCell *cell;

    foreach (cell, sink->aggs) {
        bytes += partitioned_agg_bytes(lfirst(cell));
        partitioned_agg_limit(lfirst(cell), share);
    }
    if (sink->bags) {
        bytes += bag_store_bytes(sink->bags);
        bag_store_limit(sink->bags, share);
    }
    grant_resize(&op->grant, bytes);
}

static void start(Operator *op, AggSink *sink)
{
    Size share = share_of(((SharedAgg *)op->shared)->first_limit, sink);

    for (int i = 0; i < exchange_count(sink); i++) {
        ExchangePort port;

        if (op->parallel)
            port = (ExchangePort){shared_exchange(op, i), &op->parallel->files, op->participant};
        if (i < list_length(sink->aggs))
            partitioned_agg_start(list_nth(sink->aggs, i), op->parallel ? &port : NULL, share);
        else
            bag_store_start(sink->bags, op->parallel ? &port : NULL, share);
    }
}

static int decide(Operator *op)
{
    SharedAgg *shared = op->shared;

    if (op->step == STEP_READ)
        shared->gatherer = shared->leader_is_in ? 0 : op->participant;
    shared->shuffles = shared->has_many_groups;
    return STEP_LATER;
}

/* Waits until every process has sealed some aggregations. True if this one is to merge them. */
static bool meet(Operator *op, const AggSink *sink)
{
    SharedAgg *shared = op->shared;

    if (sink->spec->may_shuffle && agg_input_has_many_groups(sink))
        shared->has_many_groups = true;
    operator_advance(op, decide);
    return shared->shuffles || shared->gatherer == op->participant;
}

static void add_distinct_values(Operator *op, AggSink *sink)
{
    bool merges = meet(op, sink);
    bool is_gatherer = ((SharedAgg *)op->shared)->gatherer == op->participant;

    if (op->parallel && merges)
        distinct_agg_connect(sink, is_gatherer);
    operator_advance(op, decide);
    if (merges)
        distinct_agg_add(sink, is_gatherer);
}

static bool read_rows(Operator *op, AggSink *sink)
{
    Selection rows;

    if (op->participant == 0)
        ((SharedAgg *)op->shared)->leader_is_in = true;
    start(op, sink);
    for (uint64 batch = 0; stream_next(op->outer, &rows); batch++) {
        if (batch % BATCHES_PER_REVIEW == 0)
            agg_input_review_memory(op, sink);
        agg_sink_add(sink, rows);
    }
    agg_input_review_memory(op, sink);
    agg_sink_end_input(sink);
    if (list_length(sink->aggs) > 1)
        add_distinct_values(op, sink);
    partitioned_agg_seal(sink->main);
    if (sink->bags) {
        bag_store_seal(sink->bags);
        agg_input_review_memory(op, sink);
    }

    bool merges = meet(op, sink);

    if (op->parallel && merges)
        partitioned_agg_connect(sink->main);
    if (op->parallel && merges && sink->bags)
        bag_store_connect(sink->bags);
    operator_advance(op, decide);
    return merges;
}

bool agg_input_read(Operator *op, AggSink *sink)
{
    operator_enter(op);

    bool merges = op->step == STEP_READ && read_rows(op, sink);

    operator_leave(op);
    return merges;
}
