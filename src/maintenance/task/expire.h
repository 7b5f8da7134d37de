/* The task that deletes the rows whose expire_column is older than expire_after. */
#ifndef APPEND_DELTA_TASK_EXPIRE_H
#define APPEND_DELTA_TASK_EXPIRE_H

#include "datatype/timestamp.h"
#include "utils/relcache.h"

/* One sweep over a table, in order of arrival. It holds no pointers, and starts as zeros. */
typedef struct Expiry {
    TimestampTz now; /* when it began */
    uint64 arrival;  /* with `generation`, the last entry that it has dealt with */
    uint64 generation;
    int64 reading; /* microseconds spent on entries that zone maps did not settle */
    bool finished;

    bool blocked;    /* it passed over expired rows that others were using */
    TimestampTz due; /* of the next sweep; DT_NOEND if no row will expire */
} Expiry;

/*
 * Goes on with the sweep, and returns whether it found expired rows. If it found none the sweep is
 * finished; until then no other task may move rows. It never waits for another transaction.
 */
extern bool expire_step(Expiry *expiry, Relation rel, const char *trigger, void (*poll)(void));

#endif
