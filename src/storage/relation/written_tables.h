/* Remembers which tables the current transaction has written, so that maintenance can be told. */
#ifndef APPEND_DELTA_RELATION_WRITTEN_TABLES_H
#define APPEND_DELTA_RELATION_WRITTEN_TABLES_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Temporary tables are left out: no worker can read them. */
extern void written_tables_add(Relation rel);

/* Their OIDs. The list is still there in commit, prepare and abort callbacks. */
extern const List *written_tables_list(void);

#endif
