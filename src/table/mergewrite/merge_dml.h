/*
 * DELETE, UPDATE and row locks in any mode. In append mode these are those of update_delete.h.
 * Under a merge mode they lock the row's key first, and DELETE and UPDATE remove its whole history.
 */
#ifndef APPEND_DELTA_MERGEWRITE_MERGE_DML_H
#define APPEND_DELTA_MERGEWRITE_MERGE_DML_H

#include "table/dml/update_delete.h"

/* `snapshot` is the one under which the row was seen to show. */
extern TM_Result merge_dml_delete(Relation rel, RowId id, Snapshot snapshot,
                                  const Modification *how, bool moves_partition);

extern TM_Result merge_dml_update(Relation rel, RowId id, Snapshot snapshot,
                                  const Modification *how, TupleTableSlot *slot,
                                  LockTupleMode *mode);

extern TM_Result merge_dml_lock(Relation rel, RowId *id, Snapshot snapshot, const RowLock *how,
                                TupleTableSlot *slot);

#endif
