/*
 * Logs changes to rows for logical decoding. Each is logged when it is made, whenever its row is
 * stored, so changes come in heap's order and under the right subtransaction.
 *
 * Log only the changes of a table to which change_log_applies().
 */
#ifndef APPEND_DELTA_DECODING_CHANGE_LOG_H
#define APPEND_DELTA_DECODING_CHANGE_LOG_H

#include "access/xlog.h"
#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "storage/page/row_id.h"

extern bool change_log_wanted_by(Relation rel);

static inline bool change_log_applies(Relation rel)
{
    return XLogLogicalInfoActive() && change_log_wanted_by(rel);
}

extern void change_log_insert(Relation rel, TupleTableSlot **slots, int count);

/* The same for rows that come one by one. Nothing else may be logged before the end. */
extern void change_log_begin_inserts(void);
extern void change_log_add_insert(Relation rel, TupleTableSlot *slot);
extern void change_log_end_inserts(Relation rel);

/* For a row that this transaction has just marked. */
extern void change_log_update(Relation rel, RowId old, TupleTableSlot *slot);
extern void change_log_delete(Relation rel, RowId old);

#endif
