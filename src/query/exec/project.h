/*
 * AppendDeltaProject passes its input on, for the sake of the quals and the target list that every
 * operator has. Its custom_exprs are a gate: quals without columns, tested before the input runs.
 */
#ifndef APPEND_DELTA_EXEC_PROJECT_H
#define APPEND_DELTA_EXEC_PROJECT_H

#include "query/exec/operator_node.h"

extern const OperatorMethods project_methods;

typedef struct ProjectSpec {
    bool is_barrier; /* its input is a security barrier's, which no runtime filter enters */
    bool runs_once;  /* its input does not share out its rows, so one process alone runs it */
    List *fills;     /* before that, all help to store these subplans, which the input reads */
} ProjectSpec;

/* Its custom_private. */
extern List *project_private(const ProjectSpec *spec);

#endif
