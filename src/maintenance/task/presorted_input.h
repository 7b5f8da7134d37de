/* Picks the inputs of a rewrite that need no sorting, and can be merged as they are read. */
#ifndef APPEND_DELTA_TASK_PRESORTED_INPUT_H
#define APPEND_DELTA_TASK_PRESORTED_INPUT_H

#include "nodes/pg_list.h"

#include "maintenance/policy/table_state.h"

/* Inputs are named by their numbers. */
typedef struct PresortedInput {
    List *streams; /* each a list of inputs whose rows, one after another, are in order */
    List *others;
    Size memory; /* that reading all the streams at once takes */
} PresortedInput;

/* The pieces of each run must come in their order. */
extern PresortedInput presorted_input_choose(TableState *state, Piece *const *inputs, int count);

#endif
