/* Makes an INSERT, UPDATE, DELETE or MERGE that repeats an earlier load change nothing. */
#ifndef APPEND_DELTA_DEDUP_WRITE_DEDUP_H
#define APPEND_DELTA_DEDUP_WRITE_DEDUP_H

extern void write_dedup_init(void);

#endif
