/* AppendDeltaSort: an external sort, a top-N, or a sort of each partition. See sort_spec.h. */
#ifndef APPEND_DELTA_SORT_SORT_NODE_H
#define APPEND_DELTA_SORT_SORT_NODE_H

#include "query/exec/operator_node.h"

extern const OperatorMethods sort_methods;

#endif
