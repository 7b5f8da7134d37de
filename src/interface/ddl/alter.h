/* ALTER TABLE ... SET, RESET and SET ACCESS METHOD. */
#ifndef APPEND_DELTA_DDL_ALTER_H
#define APPEND_DELTA_DDL_ALTER_H

#include "interface/ddl/statement.h"

/* Runs any ALTER TABLE statement. */
extern void alter_run(Statement *statement);

#endif
