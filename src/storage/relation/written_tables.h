/* Remembers which tables the current transaction has written, so that maintenance can be told. */
#ifndef APPEND_DELTA_RELATION_WRITTEN_TABLES_H
#define APPEND_DELTA_RELATION_WRITTEN_TABLES_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

typedef struct WrittenTable {
    Oid relid;
    uint64 rows; /* inserted; the writer counts them */
} WrittenTable;

/* The result lasts to the transaction's end. Temporary tables are not listed: no worker can come.
 */
extern WrittenTable *written_tables_add(Relation rel);

/* Of WrittenTable. The list is still there in commit, prepare and abort callbacks. */
extern const List *written_tables_list(void);

#endif
