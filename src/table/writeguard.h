/* Makes an INSERT, UPDATE, DELETE or MERGE that repeats an earlier load change nothing. */
#ifndef APPEND_DELTA_TABLE_WRITEGUARD_H
#define APPEND_DELTA_TABLE_WRITEGUARD_H

extern void writeguard_init(void);

#endif
