/* Makes an INSERT, UPDATE, DELETE or MERGE that repeats an earlier load change nothing. */
#ifndef APPEND_DELTA_DEDUP_WRITE_DEDUP_H
#define APPEND_DELTA_DEDUP_WRITE_DEDUP_H

#include "executor/execdesc.h"

/* Call it once core has checked privileges, and that the transaction may write. */
extern void write_dedup_after_start(QueryDesc *query, int flags);

#endif
