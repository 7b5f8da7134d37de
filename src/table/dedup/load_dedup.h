/*
 * Idempotent loads: whether a write repeats an earlier one. The table that the statement names
 * records it, not the partitions that its rows reach. Tables are locked for writing.
 */
#ifndef APPEND_DELTA_DEDUP_LOAD_DEDUP_H
#define APPEND_DELTA_DEDUP_LOAD_DEDUP_H

#include "table/dedup/digest.h"
#include "table/dedup/insert_token.h"

/* These take any relation. */
extern bool load_dedup_takes_tokens(Relation rel);
extern bool load_dedup_compares_rows(Relation rel);

/*
 * Whether a statement that names this relation must do nothing; if not, the token is recorded.
 * Each may wait for another load. The first is for INSERT and COPY. The second is for what can
 * remove rows, which also yields to the tokens of the partitioned tables above.
 */
extern bool load_dedup_repeats_insert(Relation rel, const Token *token);
extern bool load_dedup_repeats_change(Relation rel, const Token *token);

/* Whether a change that names another table must keep away from this partition or child of it. */
extern bool load_dedup_skips_child(Relation rel, Oid named, const Token *token);

/* Ends the digest, and records it unless it is a repeat. May wait. */
extern DedupAnswer load_dedup_claim_rows(Relation rel, RowDigest *rows, DedupKey *key);

/* Raises the notice for a repeat: of the token, or with NULL of the rows. */
extern void load_dedup_report_repeat(Relation rel, const Token *token);

/* For a change that a foreign key or TRUNCATE brings to a table that already has the token. */
extern void load_dedup_refuse_cascade(Relation rel, const Token *token);

#endif
