/* Each partition resolves a merge mode by itself, so all the rows of a key must reach the same one.
 */
#ifndef APPEND_DELTA_DDL_PARTITION_RULES_H
#define APPEND_DELTA_DDL_PARTITION_RULES_H

#include "storage/relation/options.h"

/* Checks the table's own partition key, if it has one, and those of its ancestors. */
extern void partition_rules_check_table(Relation rel, const TableOptions *options);

#endif
