/*
 * What a table remembers of its last loads: a record for each token, and for each deduplicated
 * statement. Records obey transactions but no snapshot: what has committed by now counts.
 */
#ifndef APPEND_DELTA_DEDUP_DEDUP_LOG_H
#define APPEND_DELTA_DEDUP_DEDUP_LOG_H

#include "storage/segment/dedup_page.h"

/* Part of the stored format. */
typedef enum DedupKind {
    DEDUP_TOKEN,
    DEDUP_ROWS
} DedupKind;

#define REMEMBERED_TOKENS 10000
#define REMEMBERED_STATEMENTS 1000

typedef struct DedupKey {
    DedupKind kind;
    Digest digest;
    Oid role;
    bool any_role; /* other roles' records match too */
} DedupKey;

typedef enum DedupAnswer {
    DEDUP_NEW, /* there was none */
    DEDUP_OWN, /* this transaction had it already */
    DEDUP_COMMITTED
} DedupAnswer;

/*
 * The table is one of ours or a partitioned one, and is locked for writing. Waits for a running
 * transaction that has the same record.
 */
extern DedupAnswer dedup_log_claim(Relation table, const DedupKey *key);

/* The same, but it adds no record. Of a partitioned table, a locked partition is enough. */
extern DedupAnswer dedup_log_look_up(Oid relid, const DedupKey *key);

/*
 * For a partitioned table that is truncated or dropped; any other's records go with its file. If it
 * had any, this returns the relation that held them, open, so that the caller can reclaim space.
 * Its lock must be kept.
 */
extern Relation dedup_log_forget(Oid parent);

/* Refuses a statement that would empty the relation in which partitioned tables' records lie. */
extern void dedup_log_check_rewrite(Oid relid);

/* For a rewrite, which holds AccessExclusiveLock. */
extern void dedup_log_copy(Relation from, Relation to);

/* Removes the xids of transactions that have ended from an ENTRY_DEDUP_LOG. */
extern void dedup_log_vacuum(Relation rel, Entry *entry);

#endif
