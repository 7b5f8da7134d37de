/*
 * Keeps a table's access method and its file's format together. Programs that rebuild a table swap
 * files by updating pg_class, which no hook reports, and may take every table for heap.
 */
#ifndef APPEND_DELTA_DDL_FILE_SWAP_GUARD_H
#define APPEND_DELTA_DDL_FILE_SWAP_GUARD_H

#include "nodes/parsenodes.h"

extern void file_swap_guard_init(void);

/*
 * Before a utility statement. ALTER TABLE ... SET ACCESS METHOD is the way out for a table whose
 * file is another method's: the table is first given the method that can read it.
 */
extern void file_swap_guard_check_statement(Node *tree);

/* Whether this transaction has given the relation its file or its method. */
extern bool file_swap_guard_file_is_new(Oid relid);

#endif
