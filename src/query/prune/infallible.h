/* The operations that are known to raise no error, whatever values they are given. */
#ifndef APPEND_DELTA_PRUNE_INFALLIBLE_H
#define APPEND_DELTA_PRUNE_INFALLIBLE_H

#include "nodes/nodes.h"

/* Of one node of an expression, once its arguments have been computed. It is not volatile. */
extern bool node_is_infallible(Node *node);

#endif
