/* Keeps options in step with the columns that they name. */
#ifndef APPEND_DELTA_DDL_COLUMN_CHANGES_H
#define APPEND_DELTA_DDL_COLUMN_CHANGES_H

#include "interface/ddl/statement.h"

/* Call these from the object-access events, while the catalogs still show the old column. */
extern void column_changes_after_alter(Oid relid, AttrNumber column);
extern void column_changes_before_drop(Oid relid, AttrNumber column);

/* Refuses a statement that dropped a column of a merge mode and left its table standing. */
extern void column_changes_check_dropped(const Statement *statement);

/* Refuses to take a field from a row type by which a merge mode compares stored rows. */
extern void column_changes_check_field_drop(Oid type);

#endif
