/*
 * Keeps the processes of an operator in step. Its work is a sequence of numbered steps, from 0.
 * Whoever is there shares a step, and between two steps one process alone decides on the next:
 *
 *     for (operator_enter(op); op->step != DONE; operator_advance(op, decide))
 *         ... a share of op->step ...
 *
 * A process that comes late joins the step under way. One that has returned a row must not wait
 * again unless its consumer is sure to ask for the next: the others may be waiting for it while it
 * waits for the leader to read its rows. All this works in a process that is alone, too.
 */
#ifndef APPEND_DELTA_EXEC_OPERATOR_STEPS_H
#define APPEND_DELTA_EXEC_OPERATOR_STEPS_H

#include "query/exec/operator.h"

/* Returns the step that follows op->step. */
typedef int (*StepDecision)(Operator *op);

extern void operator_enter(Operator *op);

/* Waits for the others to finish the step. */
extern void operator_advance(Operator *op, StepDecision decide);

/* Leaves without waiting, and gives true to the last one that does. */
extern bool operator_leave(Operator *op);

/*
 * Leaves without waiting, unless it is the last in the step. That one stays, moves on to the next
 * step alone, and gets true.
 */
extern bool operator_advance_last(Operator *op, StepDecision decide);

static inline int operator_participants(const Operator *op)
{
    return op->parallel ? op->parallel->participants : 1;
}

/* How many processes have entered and not left. */
extern int operator_present(Operator *op);

#endif
