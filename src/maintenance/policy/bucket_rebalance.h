/* Keeps buckets in size and summarised, by editing the directory. No row moves. */
#ifndef APPEND_DELTA_POLICY_BUCKET_REBALANCE_H
#define APPEND_DELTA_POLICY_BUCKET_REBALANCE_H

#include "maintenance/policy/table_state.h"

/* Splits, merges and summarises buckets, and retires unused metadata. False if none needed it. */
extern bool bucket_rebalance(TableState *state, void (*poll)(void));

/* Makes scans visit the segments of each run in key order. */
extern void bucket_rebalance_order_scans(TableState *state);

#endif
