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

/* Aggregation */

#endif
