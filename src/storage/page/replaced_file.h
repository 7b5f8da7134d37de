/*
 * The files of indexed tables that this transaction has replaced by copies. A rollback or a crash
 * brings such a file back, while the indexes keep their files and all that was done to them.
 */
#ifndef APPEND_DELTA_PAGE_REPLACED_FILE_H
#define APPEND_DELTA_PAGE_REPLACED_FILE_H

#include "access/xact.h"
#include "utils/relcache.h"

/* Call this while the table still has the file. */
extern void replaced_file_note(Relation rel);

/* Calls `visit` for each of a table's. `file` is fit only for reading and writing pages. */
extern void replaced_file_visit(Relation rel, void (*visit)(Relation rel, Relation file));

/* Core takes a new file for a sign that the indexes are new too, and would empty them for good. */
extern void replaced_file_before_truncate(Oid relid);

extern void replaced_file_at_xact(XactEvent event);
extern void replaced_file_at_subxact(SubXactEvent event, SubTransactionId subxact);

#endif
