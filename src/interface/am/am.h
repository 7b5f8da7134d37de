/* The table access method. Each file of this folder fills in one group of its callbacks. */
#ifndef APPEND_DELTA_AM_AM_H
#define APPEND_DELTA_AM_AM_H

#include "access/tableam.h"

extern void am_init(void);

extern void am_add_scans(TableAmRoutine *routine);
extern void am_add_samples(TableAmRoutine *routine);
extern void am_add_fetches(TableAmRoutine *routine);
extern void am_add_changes(TableAmRoutine *routine);
extern void am_add_index_builds(TableAmRoutine *routine);
extern void am_add_files(TableAmRoutine *routine);

#endif
