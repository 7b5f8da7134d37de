/* Which sessions work under one exported snapshot, as the processes of a parallel pg_dump do. */
#ifndef APPEND_DELTA_DDL_SHARED_SNAPSHOT_H
#define APPEND_DELTA_DDL_SHARED_SNAPSHOT_H

#include "nodes/pg_list.h"
#include "storage/lock.h"

/* After SET TRANSACTION SNAPSHOT has accepted this identifier. */
extern void shared_snapshot_note_import(const char *identifier);

/* The pid of this session; if it has imported its snapshot, also the exporter's and importers'. */
extern List *shared_snapshot_sessions(const LockData *locks);

#endif
