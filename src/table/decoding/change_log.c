/* Decides what each change's record holds: the new row, and the old one's replica identity. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/catalog.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "storage/relation/options.h"
#include "table/decoding/change_log.h"
#include "table/decoding/heap_record.h"
#include "table/decoding/logged_row.h"
#include "table/decoding/publications.h"
#include "table/dml/old_row.h"

bool change_log_wanted_by(Relation rel)
{
    TableOptions options;

    if (!RelationIsLogicallyLogged(rel) || OidIsValid(rel->rd_rel->relrewrite))
        return false;
    options_get(rel, &options);

    /* DDL checks this too, but two statements that run at once do not see each other. */
    if (!options.logical_decoding && publications_send_rows(rel))
        publications_require_none(RelationGetRelid(rel));
    return options.logical_decoding;
}

/* Memory for one change. What an error leaves there goes with the next. */
static MemoryContext enter_scratch(void)
{
    static MemoryContext scratch;

    if (scratch == NULL)
        scratch =
            AllocSetContextCreate(TopMemoryContext, "append_delta change", ALLOCSET_DEFAULT_SIZES);
    return MemoryContextSwitchTo(scratch);
}

static void leave_scratch(MemoryContext caller)
{
    MemoryContextReset(MemoryContextSwitchTo(caller));
}

static void log_insert(Relation rel, TupleTableSlot *slot, bool batched)
{
    slot_getallattrs(slot);

    MemoryContext caller = enter_scratch();
    LoggedRow row = logged_row_prepare(rel, slot->tts_values, slot->tts_isnull);

    if (batched && row.is_large)
        heap_record_flush_batch(rel);
    if (batched && !row.is_large)
        heap_record_add_to_batch(rel, logged_row_form_new(&row));
    else
        heap_record_insert(rel, logged_row_form_new(&row));
    leave_scratch(caller);
}

void change_log_begin_inserts(void)
{
    heap_record_start_batch();
}

void change_log_add_insert(Relation rel, TupleTableSlot *slot)
{
    CHECK_FOR_INTERRUPTS();
    log_insert(rel, slot, true);
}

void change_log_end_inserts(Relation rel)
{
    heap_record_flush_batch(rel);
}

void change_log_insert(Relation rel, TupleTableSlot **slots, int count)
{
    if (count == 1) {
        log_insert(rel, slots[0], false);
        return;
    }
    change_log_begin_inserts();
    for (int i = 0; i < count; i++)
        change_log_add_insert(rel, slots[i]);
    change_log_end_inserts(rel);
}

/* The columns outside the key are NULL. With no key, it has them all. */
static HeapTuple form_identity(const OldRow *old, const Bitmapset *key)
{
    TupleDesc desc = RelationGetDescr(old->rel);
    Datum *values = palloc0(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts * sizeof(bool));

    for (int i = 0; i < desc->natts; i++) {
        nulls[i] = key != NULL ? !bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, key)
                               : TupleDescAttr(desc, i)->attisdropped;
        if (!nulls[i])
            values[i] = old_row_value(old, (AttrNumber)(i + 1), &nulls[i]);
    }

    LoggedRow row = logged_row_prepare(old->rel, values, nulls);

    return logged_row_form_old(&row);
}

/* NULL where heap logs none: with no identity, or for an update to `slot` that keeps the key. */
static HeapTuple identity_of(Relation rel, RowId id, TupleTableSlot *slot)
{
    bool is_full = rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
    Bitmapset *key =
        is_full ? NULL : RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_IDENTITY_KEY);
    HeapTuple tuple = NULL;
    OldRow old;

    if (!is_full && key == NULL)
        return NULL;
    if (!old_row_open(&old, rel, id))
        ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
                        errmsg("could not read a changed row of table \"%s\"",
                               RelationGetRelationName(rel))));
    if (is_full || slot == NULL || old_row_differs(&old, key, slot))
        tuple = form_identity(&old, key);
    old_row_close(&old);
    return tuple;
}

void change_log_update(Relation rel, RowId old, TupleTableSlot *slot)
{
    slot_getallattrs(slot);

    MemoryContext caller = enter_scratch();
    HeapTuple identity = identity_of(rel, old, slot);
    LoggedRow row = logged_row_prepare(rel, slot->tts_values, slot->tts_isnull);

    heap_record_update(rel, identity, logged_row_form_new(&row));
    leave_scratch(caller);
}

void change_log_delete(Relation rel, RowId old)
{
    MemoryContext caller = enter_scratch();

    heap_record_delete(rel, identity_of(rel, old, NULL));
    leave_scratch(caller);
}
