/* Makes the calls of core's aggregates that rewritten plans need. */
#ifndef APPEND_DELTA_LOGICAL_AGGREGATE_CALL_H
#define APPEND_DELTA_LOGICAL_AGGREGATE_CALL_H

#include "nodes/primnodes.h"

/* Of one whose result is not polymorphic. With no argument, it is as count(*). */
extern Aggref *aggregate_call(Oid function, Expr *argument);

extern Expr *bigint_constant(int64 value);

#endif
