/* Custom Scan (AppendDeltaAgg). */
#ifndef APPEND_DELTA_AGG_AGG_H
#define APPEND_DELTA_AGG_AGG_H

extern void agg_init(void);

#endif
