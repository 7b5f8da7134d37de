/* Our tables' changes cannot be decoded, and no publication may lose them in silence. */
#ifndef APPEND_DELTA_DDL_PUBLICATION_H
#define APPEND_DELTA_DDL_PUBLICATION_H

#include "nodes/nodes.h"

/* After CREATE or ALTER PUBLICATION. */
extern void publication_check_statement(Node *tree);

/* After a table has become ours, or has moved to where a publication may cover it. */
extern void publication_check_table(Oid relid);

#endif
