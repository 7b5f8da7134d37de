/* Digests of tokens and of sequences of rows: the first half of a SHA-256. */
#ifndef APPEND_DELTA_DEDUP_DIGEST_H
#define APPEND_DELTA_DEDUP_DIGEST_H

#include "access/tupdesc.h"

#include "storage/segment/dedup_page.h"

extern Digest digest_of_text(const char *text);

typedef struct RowDigest RowDigest;

/* It belongs to the current memory context and resource owner. */
extern RowDigest *digest_begin(TupleDesc desc);

/* Passes over dropped and generated columns. It may leave garbage in the current context. */
extern void digest_add_row(RowDigest *rows, const Datum *values, const bool *nulls);

/* Frees it. False if there was no row. */
extern bool digest_end(RowDigest *rows, Digest *digest);

#endif
