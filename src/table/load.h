/*
 * Idempotent loads: whether an INSERT or a COPY repeats an earlier one. What counts is the table
 * that the statement names, not the partitions that its rows reach.
 */
#ifndef APPEND_DELTA_TABLE_LOAD_H
#define APPEND_DELTA_TABLE_LOAD_H

#include "table/digest.h"

typedef enum LoadGuard {
    GUARD_NONE,
    GUARD_TOKEN,
    GUARD_ROWS
} LoadGuard;

extern void load_init(void);

/* These take any relation, locked for writing. */
extern LoadGuard load_guard(Relation rel);
extern bool load_deduplicates(Relation rel);

/* Each records the load unless it is a repeat, and may wait. The second ends the digest. */
extern bool load_repeats_token(Relation rel);
extern bool load_repeats_rows(Relation rel, RowDigest *rows);

/* Raises the notice for a repeat. */
extern void load_report_repeat(Relation rel, LoadGuard guard);

#endif
