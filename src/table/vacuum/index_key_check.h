/* Checks that an index holds rows under the keys that its expressions give at present. */
#ifndef APPEND_DELTA_VACUUM_INDEX_KEY_CHECK_H
#define APPEND_DELTA_VACUUM_INDEX_KEY_CHECK_H

#include "storage/page/directory.h"

typedef enum ProbeResult {
    PROBE_AGREES,  /* for every row that the predicate takes */
    PROBE_UNKNOWN, /* some keys cannot be searched for, or it would take too long */
    PROBE_DIFFERS
} ProbeResult;

/* Searches a valid index for the live rows of some entries. The caller is its owner. */
extern ProbeResult index_key_check(Relation rel, Relation index, const Entry *entries, int count,
                                   void (*poll)(void));

#endif
