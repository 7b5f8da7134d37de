/* Makes a COPY FROM that repeats an earlier load store nothing. */
#ifndef APPEND_DELTA_DDL_COPYGUARD_H
#define APPEND_DELTA_DDL_COPYGUARD_H

#include "ddl/statement.h"

/* Runs any COPY. */
extern void copyguard_run(Statement *statement);

#endif
