/* Tells our tables from others. */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/syscache.h"

#include "storage/relation/am_identity.h"

const struct TableAmRoutine *am_identity_routine;

Oid am_identity_access_method(void)
{
    return get_am_oid(ACCESS_METHOD_NAME, true);
}

bool relid_is_append_delta(Oid relid)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

    if (!HeapTupleIsValid(tuple))
        return false;

    Form_pg_class class = (Form_pg_class)GETSTRUCT(tuple);
    Oid method = RELKIND_HAS_TABLE_AM(class->relkind) ? class->relam : InvalidOid;

    ReleaseSysCache(tuple);
    return OidIsValid(method) && method != HEAP_TABLE_AM_OID &&
           method == am_identity_access_method();
}
