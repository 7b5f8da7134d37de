/* Keeps a slow autovacuum from holding the maintenance of a busy table up. */
#ifndef APPEND_DELTA_VACUUM_AUTOVACUUM_PACE_H
#define APPEND_DELTA_VACUUM_AUTOVACUUM_PACE_H

#include "utils/relcache.h"

/* Ends an autovacuum worker's cost delay for this table, if someone waits for its lock. */
extern void autovacuum_pace_check(Relation rel);

#endif
