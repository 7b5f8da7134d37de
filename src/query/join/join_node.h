/* AppendDeltaJoin: a hash join of any kind. See join_spec.h for its plan. */
#ifndef APPEND_DELTA_JOIN_JOIN_NODE_H
#define APPEND_DELTA_JOIN_JOIN_NODE_H

#include "query/exec/operator_node.h"

extern const OperatorMethods join_methods;

#endif
