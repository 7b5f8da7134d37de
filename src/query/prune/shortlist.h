/*
 * Lists only those entries of a large table that constants in the quals leave, a group at a time,
 * from the backend's cache. Nothing is then spent on the others.
 */
#ifndef APPEND_DELTA_PRUNE_SHORTLIST_H
#define APPEND_DELTA_PRUNE_SHORTLIST_H

#include "table/read/entry_cache.h"

typedef struct Shortlist {
    EntrySnapshot *visible;
    double weight; /* how many entries each stands for */
    int table_entries;
    uint64 table_rows;
} Shortlist;

/*
 * False if the table is not in the cache. The quals and `varno` are as for pruner_create(). Of more
 * than `most` entries, it takes an even sample.
 */
extern bool shortlist_make(Relation rel, Snapshot snapshot, List *quals, Index varno, int most,
                           Shortlist *shortlist);

#endif
