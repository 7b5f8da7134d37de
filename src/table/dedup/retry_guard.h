/*
 * A retry never deletes without inserting. A token ensures that for the statements that it reaches.
 * For the rest, a transaction that both removes rows from a table and has a load into it skipped
 * is refused, at whichever comes second. A table and the partitions below it count as one.
 */
#ifndef APPEND_DELTA_DEDUP_RETRY_GUARD_H
#define APPEND_DELTA_DEDUP_RETRY_GUARD_H

#include "table/dedup/insert_token.h"

/* For rows that are deleted, updated, truncated or dropped. The token may be NULL. */
extern void retry_guard_note_removal(Oid relid, const Token *token);

/* For a load that is about to be skipped under a token. */
extern void retry_guard_check_token(Oid relid, const Token *token);

/* For each statement under deduplicate_inserts, with what the table's dedup records said of it. */
extern void retry_guard_check_rows(Oid relid, const DedupKey *rows, DedupAnswer answer);

/* A partition whose delete was skipped for a token of its parent must skip the inserts too. */
extern void retry_guard_note_skip(Oid relid, const Token *token);
extern bool retry_guard_has_skipped(Oid relid, const Token *token);

#endif
