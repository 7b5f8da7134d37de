/* Makes a heap tuple of a row, for a WAL record. Everything is left in the current context. */
#ifndef APPEND_DELTA_DECODING_LOGGED_ROW_H
#define APPEND_DELTA_DECODING_LOGGED_ROW_H

#include "access/htup.h"
#include "utils/relcache.h"

typedef struct LoggedRow {
    Relation rel;
    Datum *values;
    bool *nulls;
    bool is_large; /* as a new row, it needs TOAST chunks */
} LoggedRow;

/* Fetches the values that lie elsewhere, and compresses those of a wide row, as heap would. */
extern LoggedRow logged_row_prepare(Relation rel, const Datum *values, const bool *nulls);

/* This logs the chunks of a large row, so the row's own record must be the next. */
extern HeapTuple logged_row_form_new(LoggedRow *row);

extern HeapTuple logged_row_form_old(const LoggedRow *row);

#endif
