/*
 * What a table remembers of its last loads: a receipt for each token, and for each deduplicated
 * statement. Receipts obey transactions but no snapshot: what has committed by now counts.
 */
#ifndef APPEND_DELTA_DEDUP_DEDUP_LOG_H
#define APPEND_DELTA_DEDUP_DEDUP_LOG_H

#include "storage/segment/dedup_page.h"

/* Part of the stored format. */
typedef enum ReceiptKind {
    RECEIPT_TOKEN,
    RECEIPT_ROWS
} ReceiptKind;

#define REMEMBERED_TOKENS 10000
#define REMEMBERED_STATEMENTS 1000

typedef struct ReceiptKey {
    ReceiptKind kind;
    Digest digest;
    Oid role;
    bool any_role; /* other roles' receipts match too */
} ReceiptKey;

typedef enum ReceiptAnswer {
    RECEIPT_NEW, /* there was none */
    RECEIPT_OWN, /* this transaction had it already */
    RECEIPT_COMMITTED
} ReceiptAnswer;

/*
 * The table is one of ours or a partitioned one, and is locked for writing. Waits for a running
 * transaction that has the same receipt.
 */
extern ReceiptAnswer dedup_log_claim(Relation table, const ReceiptKey *key);

/* The same, but it adds no receipt. Of a partitioned table, a locked partition is enough. */
extern ReceiptAnswer dedup_log_look_up(Oid relid, const ReceiptKey *key);

/* For a partitioned table that is truncated or dropped. Any other's receipts go with its file. */
extern void dedup_log_forget(Oid parent);

/* Refuses a statement that would empty the relation in which partitioned tables' receipts lie. */
extern void dedup_log_check_rewrite(Oid relid);

/* For a rewrite, which holds AccessExclusiveLock. */
extern void dedup_log_copy(Relation from, Relation to);

/* Removes the xids of transactions that have ended from an ENTRY_DEDUP_LOG. */
extern void dedup_log_vacuum(Relation rel, Entry *entry);

#endif
