/* Options whose values are intervals. No setting changes what a stored one means. */
#ifndef APPEND_DELTA_RELATION_OPTION_INTERVAL_H
#define APPEND_DELTA_RELATION_OPTION_INTERVAL_H

#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"

/* Reads the text as under IntervalStyle postgres. For none, gives zero: then raise an error. */
extern Interval option_interval_read(const char *text);

/*
 * Refuses the intervals of a SET or WITH clause that may not say what their writer means. The
 * clause has passed option_parse(). A stored value is not held to this, nor one that is restored.
 */
extern void option_interval_check_new(const List *clause, bool restoring);

#endif
