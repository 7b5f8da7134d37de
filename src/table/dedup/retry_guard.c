/* Keeps a list of what the transaction has done. An event counts while its xid is a current one. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "table/dedup/retry_guard.h"

typedef enum EventKind {
    EVENT_REMOVED,   /* the key is that of the token, or zero */
    EVENT_SKIPPED,   /* the key is that of the token */
    EVENT_DISCARDED, /* the rows of another transaction came again; the key is zero */
    EVENT_STORED     /* these rows were stored after the last removal */
} EventKind;

typedef struct Event {
    EventKind kind;
    Oid relid;
    DedupKey key;
    TransactionId xid;
} Event;

static const DedupKey no_key;

/* In TopTransactionContext, the oldest first. */
static List *events;
static MemoryContextCallback on_end;

static void forget_events(void *arg)
{
    events = NIL;
    on_end.func = NULL;
}

static bool is_below(Oid partition, Oid table)
{
    if (!get_rel_relispartition(partition) || get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE)
        return false;

    List *ancestors = get_partition_ancestors(partition);
    bool found = list_member_oid(ancestors, table);

    list_free(ancestors);
    return found;
}

static bool share_rows(Oid a, Oid b)
{
    return a == b || is_below(a, b) || is_below(b, a);
}

static bool has_happened(EventKind kind, Oid relid, const DedupKey *key, bool in_relatives)
{
    ListCell *cell;

    foreach (cell, events) {
        const Event *event = lfirst(cell);

        if (event->kind == kind && event->key.role == key->role &&
            memcmp(&event->key.digest, &key->digest, sizeof(Digest)) == 0 &&
            (in_relatives ? share_rows(event->relid, relid) : event->relid == relid) &&
            TransactionIdIsCurrentTransactionId(event->xid))
            return true;
    }
    return false;
}

/* Also drops what has been rolled back, so that a loop of savepoints leaves nothing behind. */
static void add_event(EventKind kind, Oid relid, const DedupKey *key)
{
    if (has_happened(kind, relid, key, false))
        return;
    while (events != NIL && !TransactionIdIsCurrentTransactionId(((Event *)llast(events))->xid)) {
        pfree(llast(events));
        events = list_delete_last(events);
    }

    TransactionId xid = GetCurrentTransactionId();
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    Event *event = palloc(sizeof(Event));

    if (on_end.func == NULL) {
        on_end.func = forget_events;
        MemoryContextRegisterResetCallback(TopTransactionContext, &on_end);
    }
    *event = (Event){kind, relid, *key, xid};
    events = lappend(events, event);
    MemoryContextSwitchTo(caller);
}

/* Keeps the latest `keep` of them. */
static void forget_stored(Oid relid, int keep)
{
    for (int i = list_length(events) - 1; i >= 0; i--) {
        Event *event = list_nth(events, i);

        if (event->kind == EVENT_STORED && share_rows(event->relid, relid) && keep-- <= 0) {
            events = list_delete_nth_cell(events, i);
            pfree(event);
        }
    }
}

static void refuse(Oid relid, const char *detail)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot both remove rows from table \"%s\" and skip a repeated load "
                           "into it",
                           get_rel_name(relid)),
                    errdetail_internal("%s", detail),
                    errhint("Set append_delta.insert_token before the transaction's first write, "
                            "so that a repeat skips them all.")));
}

static void refuse_rows(Oid relid)
{
    refuse(relid, "deduplicate_inserts discards the inserted rows, and would let the transaction's "
                  "other changes stand.");
}

void retry_guard_note_removal(Oid relid, const Token *token)
{
    if (token == NULL) {
        if (has_happened(EVENT_DISCARDED, relid, &no_key, true))
            refuse_rows(relid);
        forget_stored(relid, 0);
        add_event(EVENT_REMOVED, relid, &no_key);
    } else if (get_rel_relispartition(relid) ||
               get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE) {
        /* Any other table has the token's dedup record by now, and skips nothing. */
        add_event(EVENT_REMOVED, relid, &token->key);
    }
}

void retry_guard_check_token(Oid relid, const Token *token)
{
    if (has_happened(EVENT_REMOVED, relid, &no_key, true) ||
        has_happened(EVENT_REMOVED, relid, &token->key, true))
        refuse(relid, psprintf("The table already has insert token \"%s\", which did not stop an "
                               "earlier change by this transaction.",
                               token->name));
}

void retry_guard_check_rows(Oid relid, const DedupKey *rows, DedupAnswer answer)
{
    if (!has_happened(EVENT_REMOVED, relid, &no_key, true)) {
        if (answer == DEDUP_COMMITTED)
            add_event(EVENT_DISCARDED, relid, &no_key);
    } else if (answer == DEDUP_NEW) {
        add_event(EVENT_STORED, relid, rows);
        forget_stored(relid, REMEMBERED_STATEMENTS);
    } else if (!has_happened(EVENT_STORED, relid, rows, false)) {
        refuse_rows(relid);
    }
}

void retry_guard_note_skip(Oid relid, const Token *token)
{
    add_event(EVENT_SKIPPED, relid, &token->key);
}

bool retry_guard_has_skipped(Oid relid, const Token *token)
{
    return has_happened(EVENT_SKIPPED, relid, &token->key, true);
}
