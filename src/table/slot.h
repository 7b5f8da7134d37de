/* A virtual tuple slot that also answers for xmin and the other system columns. */
#ifndef APPEND_DELTA_TABLE_SLOT_H
#define APPEND_DELTA_TABLE_SLOT_H

#include "executor/tuptable.h"

/*
 * Fill it as a virtual slot, and set tts_tid and tts_tableOid: system columns are looked up
 * through those when they are asked for.
 */
extern TupleTableSlotOps row_slot_ops;

extern void slot_init(void);

#endif
