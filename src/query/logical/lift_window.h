/* Lifts core's WindowAgg. One that has no vector form still runs by partition, in parallel. */
#ifndef APPEND_DELTA_LOGICAL_LIFT_WINDOW_H
#define APPEND_DELTA_LOGICAL_LIFT_WINDOW_H

#include "query/logical/lift_expr.h"

extern Lifted lift_window(const Lifter *lifter, WindowAgg *window, Demand demand);

#endif
