/*
 * Which merge-mode tables a running pg_dump includes. Before it reads any rows, it names each table
 * that it dumps, and no other, in a LOCK TABLE. In a parallel dump its leader does, and the workers
 * import the leader's snapshot.
 */
#ifndef APPEND_DELTA_DDL_DUMP_SCOPE_H
#define APPEND_DELTA_DDL_DUMP_SCOPE_H

#include "nodes/parsenodes.h"

/* Call these after LOCK TABLE and SET TRANSACTION SNAPSHOT. */
extern void dump_scope_note_lock(const LockStmt *statement);
extern void dump_scope_note_import(const char *snapshot);

/* OIDs of the tables named by this session, or by one whose snapshot it shares. */
extern List *dump_scope_tables(void);

#endif
