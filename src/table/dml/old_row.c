/* Reads through the cached segment readers, or from a copy of a row that is in no segment yet. */
#include "postgres.h"

#include "access/sysattr.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "table/dml/old_row.h"
#include "table/dml/tid_fetch.h"
#include "table/dml/tuple_slot.h"
#include "table/read/segment_reader_cache.h"

bool old_row_open(OldRow *row, Relation rel, RowId id)
{
    row->rel = rel;
    row->slot = NULL;
    if (!row_locate(rel, id, &row->place))
        return false;
    if (row->place.entry.kind != ENTRY_TAIL && row->place.entry.state != ENTRY_BUILDING)
        return true;
    row->slot = MakeSingleTupleTableSlot(RelationGetDescr(rel), &row_slot_ops);
    return row_fetch(rel, &row->place, id, row->slot);
}

void old_row_close(OldRow *row)
{
    if (row->slot != NULL)
        ExecDropSingleTupleTableSlot(row->slot);
}

Datum old_row_value(const OldRow *row, AttrNumber column, bool *is_null)
{
    if (row->slot != NULL)
        return slot_getattr(row->slot, column, is_null);
    return segment_reader_value(segment_reader_cache_get(row->rel, &row->place.entry), column,
                                row->place.position, is_null);
}

static bool same_value(const OldRow *row, AttrNumber column, TupleTableSlot *slot)
{
    const FormData_pg_attribute *attribute = TupleDescAttr(slot->tts_tupleDescriptor, column - 1);
    bool is_null;
    bool old_is_null;
    Datum value = slot_getattr(slot, column, &is_null);
    Datum old = old_row_value(row, column, &old_is_null);

    if (is_null || old_is_null)
        return is_null == old_is_null;
    if (attribute->attbyval)
        return memcmp(&value, &old, attribute->attlen) == 0;
    return datum_image_eq(value, old, false, attribute->attlen);
}

bool old_row_differs(const OldRow *row, const Bitmapset *columns, TupleTableSlot *slot)
{
    for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
        if (!same_value(row, (AttrNumber)(bit + FirstLowInvalidHeapAttributeNumber), slot))
            return true;
    return false;
}
