/* The tail: shared pages of rows in heap format, for writes too small to fill a segment. */
#ifndef APPEND_DELTA_STORAGE_TAIL_H
#define APPEND_DELTA_STORAGE_TAIL_H

#include "storage/directory.h"

/* Closes the open tail slot, if there is one. The next small write starts another. */
extern void tail_seal(Relation rel);

#endif
