/* Lazy VACUUM. It moves no rows: snapshots leave out the xid of a backend that is vacuuming. */
#ifndef APPEND_DELTA_VACUUM_VACUUM_H
#define APPEND_DELTA_VACUUM_VACUUM_H

#include "commands/vacuum.h"

extern void vacuum_table(Relation rel, VacuumParams *params, BufferAccessStrategy strategy);

#endif
