/*
 * A detached value is an expanded object that holds only an address, and flattens by fetching.
 * Forming a tuple would flatten it, so the row has an indirect TOAST pointer to it instead.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/relation.h"
#include "fmgr.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/dml/sample_detach.h"
#include "table/read/segment_reader_cache.h"
#include "table/dml/tid_fetch.h"

/* Below this, a pointer and its object would save little. */
#define SMALLEST_DETACHED 256

#define OBJECTS_PER_BLOCK 512

typedef struct DetachedValue {
    ExpandedObjectHeader header;
    RowId id;
    Oid relid;
    uint32 size; /* with a header of four bytes */
    AttrNumber column;
} DetachedValue;

typedef struct DetachedColumn {
    bool may_be_toasted; /* the functions of other types do not detoast */
    char pointer[INDIRECT_POINTER_SIZE];
} DetachedColumn;

struct Detacher {
    MemoryContext memory;
    DetachedValue *unused;
    int unused_count;
    DetachedColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static Size flat_size(ExpandedObjectHeader *header)
{
    return ((DetachedValue *)header)->size;
}

/* Zero if the value is not there. */
static Datum fetch_value(Relation rel, const DetachedValue *detached)
{
    RowPlace place;
    bool is_null;

    if (!row_locate(rel, detached->id, &place))
        return (Datum)0;
    if (place.entry.kind == ENTRY_SEGMENT)
        return segment_reader_value(segment_reader_cache_get(rel, &place.entry), detached->column,
                                    place.position, &is_null);

    TupleTableSlot *slot =
        MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(rel)), &TTSOpsVirtual);

    return row_fetch(rel, &place, detached->id, slot) ? slot->tts_values[detached->column - 1]
                                                      : (Datum)0;
}

static void flatten(ExpandedObjectHeader *header, void *result, Size size)
{
    const DetachedValue *detached = (const DetachedValue *)header;
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta value", ALLOCSET_DEFAULT_SIZES);
    MemoryContext old = MemoryContextSwitchTo(scratch);
    Relation rel = relation_open(detached->relid, NoLock);
    Datum value = fetch_value(rel, detached);
    const struct varlena *bytes = value ? PG_DETOAST_DATUM(value) : NULL;

    if (bytes == NULL || VARSIZE(bytes) != size)
        elog(ERROR, "a sampled row of table \"%s\" has gone", RelationGetRelationName(rel));
    memcpy(result, bytes, size);
    relation_close(rel, NoLock);
    MemoryContextSwitchTo(old);
    MemoryContextDelete(scratch);
}

static const ExpandedObjectMethods methods = {flat_size, flatten};

Detacher *sample_detach_begin(Relation rel, MemoryContext memory)
{
    TupleDesc desc = RelationGetDescr(rel);
    Detacher *detacher = MemoryContextAllocZero(memory, offsetof(Detacher, columns) +
                                                            desc->natts * sizeof(DetachedColumn));

    detacher->memory = memory;
    for (int i = 0; i < desc->natts; i++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(desc, i);

        detacher->columns[i].may_be_toasted = attribute->attlen == -1 && !attribute->attisdropped &&
                                              TypeIsToastable(attribute->atttypid);
    }
    return detacher;
}

static void detach(Detacher *detacher, TupleTableSlot *slot, int index)
{
    if (detacher->unused_count == 0) {
        detacher->unused_count = OBJECTS_PER_BLOCK;
        detacher->unused =
            MemoryContextAlloc(detacher->memory, OBJECTS_PER_BLOCK * sizeof(DetachedValue));
    }

    DetachedValue *detached = &detacher->unused[--detacher->unused_count];
    char *pointer = detacher->columns[index].pointer;
    struct varatt_indirect target = {(struct varlena *)detached->header.eoh_ro_ptr};

    EOH_init_header(&detached->header, &methods, detacher->memory);
    detached->id = row_from_tid(&slot->tts_tid);
    detached->relid = slot->tts_tableOid;
    detached->size = toast_raw_datum_size(slot->tts_values[index]);
    detached->column = (AttrNumber)(index + 1);
    SET_VARTAG_EXTERNAL(pointer, VARTAG_INDIRECT);
    memcpy(VARDATA_EXTERNAL(pointer), &target, sizeof(target));
    slot->tts_values[index] = PointerGetDatum(pointer);
}

static Size detachable_size(const Detacher *detacher, const TupleTableSlot *slot, int index)
{
    return detacher->columns[index].may_be_toasted && !slot->tts_isnull[index]
               ? VARSIZE_ANY(DatumGetPointer(slot->tts_values[index]))
               : 0;
}

/* Larger values go first, until the row is as small as heap would make it. */
void sample_detach_large_values(Detacher *detacher, TupleTableSlot *slot)
{
    int width = slot->tts_tupleDescriptor->natts;
    Size total = 0;

    for (int i = 0; i < width; i++)
        total += detachable_size(detacher, slot, i);
    for (Size least = TOAST_TUPLE_THRESHOLD; least >= SMALLEST_DETACHED; least = least * 2 / 3) {
        for (int i = 0; i < width && total > TOAST_TUPLE_THRESHOLD; i++) {
            Size size = detachable_size(detacher, slot, i);

            if (size >= least) {
                detach(detacher, slot, i);
                total -= size;
            }
        }
    }
}
