/* Creates the empty TOAST table, and logs large values as inserts into it. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/toasting.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/options.h"
#include "table/decoding/heap_record.h"
#include "table/decoding/toast_table.h"

/* No page has to hold a chunk, so it may be larger than heap's. */
#define CHUNK_BYTES ((Size)32 * 1024)

/* It keeps out others who would change the table's row in pg_class, but no reader or writer. */
#define CREATION_LOCK ShareUpdateExclusiveLock

static Oid being_given_one;

static bool could_log_large_values(Relation rel)
{
    TupleDesc desc = RelationGetDescr(rel);
    TableOptions options;

    if (!XLogLogicalInfoActive() || !RelationIsPermanent(rel))
        return false;
    options_get(rel, &options);
    for (int i = 0; i < desc->natts && options.logical_decoding; i++)
        if (TupleDescAttr(desc, i)->attlen == -1 && !TupleDescAttr(desc, i)->attisdropped)
            return true;
    return false;
}

/*
 * Core asks at the end of every ALTER TABLE, and fails if it is told yes under a weak lock. So only
 * a rewrite is left to core, which asks then if the original has a TOAST table.
 */
bool toast_table_is_needed(Relation rel)
{
    return RelationGetRelid(rel) == being_given_one ||
           (OidIsValid(rel->rd_rel->relrewrite) && could_log_large_values(rel));
}

static void ensure_exists(Relation rel)
{
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        return;
    LockRelation(rel, CREATION_LOCK);
    if (OidIsValid(rel->rd_rel->reltoastrelid)) {
        UnlockRelation(rel, CREATION_LOCK);
        return;
    }
    being_given_one = RelationGetRelid(rel);
    PG_TRY();
    {
        NewHeapCreateToastTable(being_given_one, (Datum)0, CREATION_LOCK, InvalidOid);
    }
    PG_FINALLY();
    {
        being_given_one = InvalidOid;
    }
    PG_END_TRY();
}

void toast_table_prepare(Oid relid)
{
    /* pg_upgrade decides by what the old cluster had. */
    if (!XLogLogicalInfoActive() || IsBinaryUpgrade || !relid_is_append_delta(relid))
        return;

    Relation rel = relation_open(relid, AccessShareLock);

    if (could_log_large_values(rel))
        ensure_exists(rel);
    relation_close(rel, NoLock);
}

static void log_chunks(Relation toast, Oid number, const char *data, Size size)
{
    bytea *chunk = palloc(VARHDRSZ + CHUNK_BYTES);
    bool nulls[3] = {false};

    for (Size done = 0; done < size; done += CHUNK_BYTES) {
        Size length = Min(size - done, CHUNK_BYTES);
        Datum values[3] = {ObjectIdGetDatum(number), Int32GetDatum((int32)(done / CHUNK_BYTES)),
                           PointerGetDatum(chunk)};

        CHECK_FOR_INTERRUPTS();
        SET_VARSIZE(chunk, VARHDRSZ + length);
        memcpy(VARDATA(chunk), data + done, length);

        HeapTuple tuple = heap_form_tuple(RelationGetDescr(toast), values, nulls);

        heap_record_insert(toast, tuple);
        heap_freetuple(tuple);
    }
    pfree(chunk);
}

Datum toast_table_log_value(Relation rel, Datum value, Oid number)
{
    ensure_exists(rel);

    Relation toast = relation_open(rel->rd_rel->reltoastrelid, RowExclusiveLock);
    struct varlena *bytes = (struct varlena *)DatumGetPointer(value);
    struct varlena *pointer = palloc(TOAST_POINTER_SIZE);
    uint32 size = VARSIZE_ANY_EXHDR(bytes);
    varatt_external external = {.va_rawsize = (int32)toast_raw_datum_size(value),
                                .va_extinfo = size,
                                .va_valueid = number,
                                .va_toastrelid = RelationGetRelid(toast)};

    if (VARATT_IS_COMPRESSED(bytes))
        external.va_extinfo |= VARDATA_COMPRESSED_GET_COMPRESS_METHOD(bytes)
                               << VARLENA_EXTSIZE_BITS;
    log_chunks(toast, number, VARDATA_ANY(bytes), size);
    relation_close(toast, NoLock);
    SET_VARTAG_EXTERNAL(pointer, VARTAG_ONDISK);
    memcpy(VARDATA_EXTERNAL(pointer), &external, sizeof(external));
    return PointerGetDatum(pointer);
}
