/* Fixes settings for a while, such as those by which core prints and parses constants and names. */
#ifndef APPEND_DELTA_RELATION_FIXED_SETTINGS_H
#define APPEND_DELTA_RELATION_FIXED_SETTINGS_H

#include "nodes/nodes.h"
#include "utils/relcache.h"

/* Under this path, every name outside pg_catalog has its schema. */
#define CATALOG_SEARCH_PATH "pg_catalog, pg_temp"

/* These open a level of settings, and return it for AtEOXact_GUC(). */
extern int fixed_settings_begin(const char *search_path);
extern int fixed_settings_begin_with(const char *name, const char *value);

/* Holds until the innermost level ends. Only for settings that any role may change. */
extern void fixed_settings_add(const char *name, const char *value);

/* Text that is exact, and the same in every session. `rel` has its columns, or is NULL for none. */
extern char *fixed_settings_deparse(Node *expression, Relation rel);

#endif
