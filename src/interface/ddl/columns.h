/* Keeps options in step with the columns that they name. */
#ifndef APPEND_DELTA_DDL_COLUMNS_H
#define APPEND_DELTA_DDL_COLUMNS_H

#include "interface/ddl/statement.h"

/* Call these from the object-access events, while the catalogs still show the old column. */
extern void columns_altered(Oid relid, AttrNumber column);
extern void columns_dropping(Oid relid, AttrNumber column);

/* Refuses a statement that dropped a column of a merge mode and left its table standing. */
extern void columns_check_lost(const Statement *statement);

/* Refuses to take a field from a row type by which a merge mode compares stored rows. */
extern void columns_losing_field(Oid type);

#endif
