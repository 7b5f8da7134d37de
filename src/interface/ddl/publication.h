/*
 * No publication may cover a table whose option logical_decoding is off, nor leave out what a merge
 * mode needs, whichever comes first.
 */
#ifndef APPEND_DELTA_DDL_PUBLICATION_H
#define APPEND_DELTA_DDL_PUBLICATION_H

#include "nodes/nodes.h"

/* After CREATE or ALTER PUBLICATION. */
extern void publication_check_statement(Node *tree);

/* After a table has become ours, got new options, or moved to where a publication may cover it. */
extern void publication_check_table(Oid relid);

#endif
