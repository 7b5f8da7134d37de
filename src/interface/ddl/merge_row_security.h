/* Gives a statement that adds rows to a merge-mode table the condition of
 * table/mergemode/supersede_check.h. */
#ifndef APPEND_DELTA_DDL_MERGE_ROW_SECURITY_H
#define APPEND_DELTA_DDL_MERGE_ROW_SECURITY_H

#include "nodes/parsenodes.h"

/* For a rewritten query. Returns the OIDs of partitions on whose options its plan then depends. */
extern List *merge_row_security_add_check(Query *query);

#endif
