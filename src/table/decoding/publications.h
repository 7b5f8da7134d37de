/* Which publications cover a table. */
#ifndef APPEND_DELTA_DECODING_PUBLICATIONS_H
#define APPEND_DELTA_DECODING_PUBLICATIONS_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Their OIDs: those that name it, an ancestor or the schema of either, and those of all tables. */
extern List *publications_covering(Oid relid);

/* Whether any of them sends changes to its rows. This is cached, and cheap enough for each row. */
extern bool publications_send_rows(Relation rel);

/* Whether core would let a DELETE run: those that send deletes have the replica identity. */
extern bool publications_allow_delete(Relation rel);

/* Raises an error if any covers the table. For one whose option logical_decoding is off. */
extern void publications_require_none(Oid relid);

#endif
