/* Keeps a query to its leader, when its result depends on state that workers do not share. */
#ifndef APPEND_DELTA_READ_SERIAL_QUERY_H
#define APPEND_DELTA_READ_SERIAL_QUERY_H

#include "executor/execdesc.h"

/* Call it before the executor runs. A parallel plan then runs as if no worker had come. */
extern void serial_query_require(QueryDesc *query);

#endif
