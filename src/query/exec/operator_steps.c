/* Steps on core's barrier: its even phases are steps, and its odd ones the decisions between. */
#include "postgres.h"

#include "utils/wait_event.h"

#include "query/exec/operator_steps.h"

static bool arrive(Operator *op)
{
    return BarrierArriveAndWait(&op->parallel->barrier, PG_WAIT_EXTENSION);
}

void operator_enter(Operator *op)
{
    op->is_attached = true;
    if (!op->parallel)
        return;
    if (BarrierAttach(&op->parallel->barrier) % 2 == 1)
        arrive(op);
    op->step = op->parallel->step;
}

void operator_advance(Operator *op, StepDecision decide)
{
    if (!op->parallel) {
        op->step = decide(op);
        return;
    }
    if (arrive(op))
        op->parallel->step = decide(op);
    arrive(op);
    op->step = op->parallel->step;
}

bool operator_advance_last(Operator *op, StepDecision decide)
{
    if (!op->parallel) {
        op->step = decide(op);
        return true;
    }
    if (!BarrierArriveAndDetachExceptLast(&op->parallel->barrier)) {
        op->is_attached = false;
        return false;
    }
    op->step = op->parallel->step = decide(op);
    arrive(op);
    return true;
}

bool operator_leave(Operator *op)
{
    if (!op->is_attached)
        return false;
    op->is_attached = false;
    return !op->parallel || BarrierDetach(&op->parallel->barrier);
}

int operator_present(Operator *op)
{
    return op->parallel ? BarrierParticipants(&op->parallel->barrier) : 1;
}
