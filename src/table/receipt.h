/*
 * What a table remembers of its last loads: a receipt for each token, and for each deduplicated
 * statement. Receipts obey transactions but no snapshot: what has committed by now counts.
 */
#ifndef APPEND_DELTA_TABLE_RECEIPT_H
#define APPEND_DELTA_TABLE_RECEIPT_H

#include "storage/ledger.h"

/* Part of the stored format. */
typedef enum ReceiptKind {
    RECEIPT_TOKEN,
    RECEIPT_ROWS
} ReceiptKind;

typedef enum ReceiptAnswer {
    RECEIPT_NEW, /* this transaction now has it */
    RECEIPT_OWN, /* it had it already */
    RECEIPT_COMMITTED
} ReceiptAnswer;

/*
 * The table is one of ours or a partitioned one, and is locked for writing. Waits for a running
 * transaction that has the same receipt.
 */
extern ReceiptAnswer receipt_claim(Relation table, ReceiptKind kind, Digest digest);

/* For a partitioned table that is truncated or dropped. Any other's receipts go with its file. */
extern void receipt_forget(Oid parent);

/* Refuses a statement that would empty the relation in which partitioned tables' receipts lie. */
extern void receipt_check_rewrite(Oid relid);

/* For a rewrite, which holds AccessExclusiveLock. */
extern void receipt_copy(Relation from, Relation to);

/* Removes the xids of transactions that have ended from an ENTRY_LEDGER. */
extern void receipt_vacuum(Relation rel, Entry *entry);

#endif
