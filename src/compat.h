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

#define PARTITIONED_TABLES_HAVE_METHODS (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 170000
#define compat_partitioned_has_method(relid) (OidIsValid(relid) && OidIsValid(get_rel_relam(relid)))
#define COMPAT_AT_SET_EXPRESSION AT_SetExpression
#else
#define compat_partitioned_has_method(relid) false
#define COMPAT_AT_SET_EXPRESSION ((AlterTableType)-1)
#endif

#if PG_VERSION_NUM >= 180000
#define compat_column_is_virtual(column) ((column)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#else
#define compat_column_is_virtual(column) false
#endif

/* Since 15.9, 16.5 and 17.1, whoever updates a pg_class row locks out in-place updates. */
#if PG_VERSION_NUM >= 170001 || (PG_VERSION_NUM >= 160005 && PG_VERSION_NUM < 170000) ||           \
    (PG_VERSION_NUM >= 150009 && PG_VERSION_NUM < 160000)
#define compat_class_row_lock(relid) SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(relid))
#define compat_class_row_unlock(catalog, tid) UnlockTuple(catalog, tid, InplaceUpdateTupleLock)
#else
#define compat_class_row_lock(relid) SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid))
#define compat_class_row_unlock(catalog, tid) ((void)0)
#endif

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
