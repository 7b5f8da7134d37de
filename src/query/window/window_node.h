/* AppendDeltaWindow: the functions of one window, over sorted rows. See window_spec.h. */
#ifndef APPEND_DELTA_WINDOW_WINDOW_NODE_H
#define APPEND_DELTA_WINDOW_WINDOW_NODE_H

#include "query/exec/operator_node.h"

extern const OperatorMethods window_methods;

#endif
