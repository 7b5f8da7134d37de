/* Stamps for orderings and hash functions: see ordering.h. */
#include "postgres.h"

#include <langinfo.h>
#include <locale.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/vector/type_order.h"

#define CACHED_STAMPS 64
#define CACHED_COLLATIONS 8

typedef struct CachedStamp {
    Oid type;
    Oid collation;
    uint32 stamp; /* 0 in an empty place */
} CachedStamp;

/* What decides how a collation compares. */
typedef struct Locale {
    char provider;
    bool deterministic;
    char *name;
    char *rules;
} Locale;

typedef struct CachedCollation {
    Oid collation; /* invalid in an empty place */
    bool bytewise;
} CachedCollation;

static CachedStamp cache[CACHED_STAMPS];
static CachedCollation collations[CACHED_COLLATIONS];

static uint32 mix_string(uint32 hash, const char *string)
{
    if (string == NULL)
        return hash;
    return hash_combine(hash, hash_bytes((const unsigned char *)string, (int)strlen(string)));
}

static char *catalog_string(int cache_id, HeapTuple tuple, AttrNumber column)
{
    bool is_null = true;
    Datum value = column ? SysCacheGetAttr(cache_id, tuple, column, &is_null) : 0;

    return is_null ? NULL : TextDatumGetCString(value);
}

static HeapTuple catalog_row(int cache_id, Oid oid)
{
    HeapTuple tuple = SearchSysCache1(cache_id, ObjectIdGetDatum(oid));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for object %u", oid);
    return tuple;
}

static Locale database_locale(void)
{
    HeapTuple tuple = catalog_row(DATABASEOID, MyDatabaseId);
    Locale locale = {((Form_pg_database)GETSTRUCT(tuple))->datlocprovider, true, NULL, NULL};

    locale.name = catalog_string(DATABASEOID, tuple,
                                 locale.provider == COLLPROVIDER_LIBC ? Anum_pg_database_datcollate
                                                                      : COMPAT_DATABASE_LOCALE);
    locale.rules = catalog_string(DATABASEOID, tuple, COMPAT_DATABASE_RULES);
    ReleaseSysCache(tuple);
    return locale;
}

static Locale collation_locale(Oid collation)
{
    if (collation == DEFAULT_COLLATION_OID)
        return database_locale();

    HeapTuple tuple = catalog_row(COLLOID, collation);
    Form_pg_collation form = (Form_pg_collation)GETSTRUCT(tuple);
    Locale locale = {form->collprovider, form->collisdeterministic, NULL, NULL};

    locale.name =
        catalog_string(COLLOID, tuple,
                       locale.provider == COLLPROVIDER_LIBC ? Anum_pg_collation_collcollate
                                                            : COMPAT_COLLATION_LOCALE);
    locale.rules = catalog_string(COLLOID, tuple, COMPAT_COLLATION_RULES);
    ReleaseSysCache(tuple);
    return locale;
}

static uint32 mix_collation(uint32 hash, Oid collation)
{
    if (!OidIsValid(collation) || type_order_is_bytewise(collation))
        return hash;

    Locale locale = collation_locale(collation);

    hash = hash_combine(hash, (uint32)locale.provider << 1 | locale.deterministic);
    hash = mix_string(mix_string(hash, locale.name), locale.rules);
    if (locale.name != NULL)
        hash = mix_string(hash, get_collation_actual_version(locale.provider, locale.name));
    return hash;
}

/* Families go by name, since pg_upgrade keeps the OIDs of types but not theirs. */
static uint32 family_stamp(Oid type, Oid family, Oid input_type, Oid collation)
{
    bool concrete = OidIsValid(family) && get_typtype(input_type) != TYPTYPE_PSEUDO;
    uint32 hash = hash_bytes_uint32(concrete ? input_type : type);

    if (OidIsValid(family)) {
        HeapTuple tuple = catalog_row(OPFAMILYOID, family);

        hash = mix_string(hash, NameStr(((Form_pg_opfamily)GETSTRUCT(tuple))->opfname));
        ReleaseSysCache(tuple);
    }
    hash = mix_collation(hash, collation);
    return hash == 0 ? 1 : hash;
}

static void forget_stamps(Datum arg, int cache_id, uint32 hash)
{
    memset(cache, 0, sizeof(cache));
    memset(collations, 0, sizeof(collations));
}

static void watch_catalogs(void)
{
    static bool watching;

    if (watching)
        return;
    CacheRegisterSyscacheCallback(CLAOID, forget_stamps, 0);
    CacheRegisterSyscacheCallback(COLLOID, forget_stamps, 0);
    watching = true;
}

uint32 type_order_stamp(Oid type, Oid collation)
{
    CachedStamp *cached = &cache[murmurhash32(type * 31 + collation) % CACHED_STAMPS];

    if (cached->stamp != 0 && cached->type == type && cached->collation == collation)
        return cached->stamp;

    Oid base = getBaseType(type);
    TypeCacheEntry *entry = lookup_type_cache(base, TYPECACHE_BTREE_OPFAMILY);
    uint32 stamp = family_stamp(base, entry->btree_opf, entry->btree_opintype, collation);

    watch_catalogs();
    *cached = (CachedStamp){type, collation, stamp};
    return stamp;
}

uint32 type_order_hash_stamp(Oid type, Oid collation)
{
    Oid base = getBaseType(type);
    TypeCacheEntry *entry = lookup_type_cache(base, TYPECACHE_HASH_OPFAMILY);

    /* Every deterministic collation hashes the bytes. */
    if (OidIsValid(collation) && get_collation_isdeterministic(collation))
        collation = InvalidOid;
    return family_stamp(base, entry->hash_opf, entry->hash_opintype, collation);
}

/* In a glibc locale that has no collation rules, as C.UTF-8 since 2.35, strcoll() is strcmp(). */
static bool lacks_rules(Locale locale)
{
#ifdef __GLIBC__
    locale_t loaded = locale.provider == COLLPROVIDER_LIBC && locale.name != NULL
                          ? newlocale(LC_COLLATE_MASK, locale.name, NULL)
                          : NULL;

    if (loaded != NULL) {
        uint32 rules = (uint32)(uintptr_t)nl_langinfo_l(_NL_COLLATE_NRULES, loaded);

        freelocale(loaded);
        return rules == 0;
    }
#endif
    return false;
}

bool type_order_is_bytewise(Oid collation)
{
    CachedCollation *cached = &collations[collation % CACHED_COLLATIONS];

    if (!OidIsValid(collation))
        return false;
    if (cached->collation != collation) {
        bool bytewise =
            compat_collation_is_c(collation) || lacks_rules(collation_locale(collation));

        watch_catalogs();
        *cached = (CachedCollation){collation, bytewise};
    }
    return cached->bytewise;
}

bool type_order_is_integer(Oid type)
{
    switch (type) {
    case BOOLOID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case MONEYOID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return true;
    default:
        return false;
    }
}

bool type_order_is_plain_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool type_order_is_deterministic(Oid collation)
{
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}
