/* Makes an INSERT that repeats an earlier load insert nothing. */
#ifndef APPEND_DELTA_TABLE_INSERTGUARD_H
#define APPEND_DELTA_TABLE_INSERTGUARD_H

extern void insertguard_init(void);

#endif
