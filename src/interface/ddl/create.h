/* Options of new tables: taken out of the statement, and stored as soon as the table exists. */
#ifndef APPEND_DELTA_DDL_CREATE_H
#define APPEND_DELTA_DDL_CREATE_H

#include "interface/ddl/statement.h"

/* For CREATE TABLE, CREATE TABLE AS, CREATE MATERIALIZED VIEW, and EXPLAIN of those. */
extern void create_take_options(Statement *statement);

/* For a table that has just entered the catalogs, before any row is loaded into it. */
extern void create_store_options(Oid relid);

/*
 * Makes a partitioned table depend on the extension for as long as it has our options, since a
 * dump of it would not restore without. Other tables depend on the access method.
 */
extern void create_tie_to_extension(Oid relid);

#endif
