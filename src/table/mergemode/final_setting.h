/*
 * Decides which reads append_delta.final = off applies to: the scans of a query by which the
 * session's role reads all of a table with its own rights. Every other read stays resolved.
 */
#ifndef APPEND_DELTA_MERGEMODE_FINAL_SETTING_H
#define APPEND_DELTA_MERGEMODE_FINAL_SETTING_H

#include "executor/tuptable.h"

/* append_delta.final */
extern bool final_setting;

extern void final_setting_init(void);

/* Whether the scan that fills this slot shows history. It is known once its query has started. */
extern bool final_setting_is_off_for(const TupleTableSlot *slot);

#endif
