/*
 * A token must not silence code that runs with another role's rights. Each value of the setting
 * gets a serial number, and a SECURITY DEFINER function sees only those given since it was called.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "table/dedup/digest.h"
#include "table/dedup/insert_token.h"

#define SETTING "append_delta.insert_token"

/* A running function that is SECURITY DEFINER or has a SET clause. */
typedef struct Frame {
    struct Frame *caller;
    Oid definer;         /* of the innermost SECURITY DEFINER function, if there is one */
    uint64 first_serial; /* earlier values are its callers' */
} Frame;

static char *insert_token;
static uint64 token_serial;
static uint64 next_serial;

static Frame outermost;
static Frame *frame = &outermost;

static bool number_value(char **value, void **extra, GucSource source)
{
    uint64 *serial = compat_setting_extra(sizeof(uint64));

    if (serial == NULL)
        return false;
    *serial = next_serial++;
    *extra = serial;
    return true;
}

static void assign_value(const char *value, void *extra)
{
    token_serial = *(uint64 *)extra;
}

static bool has_set_clause(HeapTuple function)
{
    bool is_null;
    Datum clauses = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proconfig, &is_null);
    Datum *items;
    int count = 0;

    if (!is_null)
        deconstruct_array(DatumGetArrayTypeP(clauses), TEXTOID, -1, false, TYPALIGN_INT, &items,
                          NULL, &count);
    for (int i = 0; i < count; i++)
        if (pg_strncasecmp(TextDatumGetCString(items[i]), SETTING "=", strlen(SETTING "=")) == 0)
            return true;
    return false;
}

/* Core has already changed the user, and applied the function's SET clauses. */
void insert_token_enter_function(Oid function_id)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(function_id));
    Frame entered = *frame;

    if (!HeapTupleIsValid(function))
        elog(ERROR, "cache lookup failed for function %u", function_id);
    if (((Form_pg_proc)GETSTRUCT(function))->prosecdef) {
        entered.definer = GetUserId();
        entered.first_serial =
            insert_token[0] != '\0' && has_set_clause(function) ? token_serial : next_serial;
    }
    ReleaseSysCache(function);
    entered.caller = frame;
    frame = memcpy(MemoryContextAlloc(TopMemoryContext, sizeof(Frame)), &entered, sizeof(Frame));
}

void insert_token_leave_function(void)
{
    Frame *ended = frame;

    frame = ended->caller;
    pfree(ended);
}
void insert_token_init(void)
{
    DefineCustomStringVariable(SETTING, "Names a load, so that a repeat of it changes nothing.",
                               NULL, &insert_token, "", PGC_USERSET, 0, number_value, assign_value,
                               NULL);
}

static Oid loader(void)
{
    return OidIsValid(frame->definer) ? frame->definer : GetOuterUserId();
}

/* Refreshes, index builds and maintenance are restricted operations, and no part of a load. */
const Token *insert_token_of_cascade(void)
{
    if (insert_token[0] == '\0' || token_serial < frame->first_serial ||
        InSecurityRestrictedOperation())
        return NULL;

    Token *token = palloc(sizeof(Token));

    *token = (Token){
        .name = pstrdup(insert_token),
        .key = {.kind = DEDUP_TOKEN, .digest = digest_of_text(insert_token), .role = loader()}};
    return token;
}

/* The user also changes for an extension's script, and for the triggers that a cascade fires. */
const Token *insert_token_current(void)
{
    return GetUserId() == loader() ? insert_token_of_cascade() : NULL;
}
