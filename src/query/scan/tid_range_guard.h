/* Refuses to read a part of a table by ctid, where reading it part by part could go wrong. */
#ifndef APPEND_DELTA_SCAN_TID_RANGE_GUARD_H
#define APPEND_DELTA_SCAN_TID_RANGE_GUARD_H

#include "access/xact.h"
#include "executor/execdesc.h"

extern void tid_range_guard_at_xact(XactEvent event);

/* Checks the scans of a statement that is about to run. */
extern void tid_range_guard_check(QueryDesc *query);

/* The transaction has run SET TRANSACTION SNAPSHOT. */
extern void tid_range_guard_note_import(void);

#endif
