/*
 * A subscriber's table with the same merge mode needs the hidden rows that a clone or a restore
 * brings, or a later insert would have another result there.
 */
#ifndef APPEND_DELTA_MERGEMODE_HIDDEN_ROWS_LOG_H
#define APPEND_DELTA_MERGEMODE_HIDDEN_ROWS_LOG_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

/*
 * Logs the plain inserts that a hidden row stands for, after change_log_begin_inserts(). It is a
 * HiddenRowVisitor, and the slot is deformed.
 */
extern void hidden_rows_log(Relation rel, TupleTableSlot *row, int64 signs, void *unused);

#endif
