/* Every difference between PostgreSQL 15, 16, 17 and 18 that this library meets. */
#ifndef APPEND_DELTA_COMPAT_H
#define APPEND_DELTA_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "append_delta supports PostgreSQL 15 to 18"
#endif

#if SIZEOF_VOID_P != 8 || defined(WORDS_BIGENDIAN)
#error "append_delta needs a 64-bit little-endian machine"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Storage and the table access method */

/* Options and utility statements */

/* Maintenance */

/* Expressions */

/* Scans */

/* Catalog columns that describe a locale; 0 where there is none. */
#if PG_VERSION_NUM >= 170000
#define COMPAT_DATABASE_LOCALE Anum_pg_database_datlocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colllocale
#else
#define COMPAT_DATABASE_LOCALE Anum_pg_database_daticulocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colliculocale
#endif
#if PG_VERSION_NUM >= 160000
#define COMPAT_DATABASE_RULES Anum_pg_database_daticurules
#define COMPAT_COLLATION_RULES Anum_pg_collation_collicurules
#else
#define COMPAT_DATABASE_RULES 0
#define COMPAT_COLLATION_RULES 0
#endif

#if PG_VERSION_NUM >= 180000
#define compat_collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define compat_collation_is_c(collation) lc_collate_is_c(collation)
#endif

/* Aggregation */

#endif
