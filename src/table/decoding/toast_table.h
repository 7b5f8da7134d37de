/*
 * A value that does not fit in its row's WAL record is logged as TOAST chunks, which decoding puts
 * together again only for a table that has a TOAST table. Ours stays empty: the chunks are in the
 * WAL alone.
 */
#ifndef APPEND_DELTA_DECODING_TOAST_TABLE_H
#define APPEND_DELTA_DECODING_TOAST_TABLE_H

#include "utils/relcache.h"

/* The access method's answer when core asks whether to create one. */
extern bool toast_table_is_needed(Relation rel);

/* Creates it now if the table could come to need it, so that no writer has to. */
extern void toast_table_prepare(Oid relid);

/*
 * Logs a value's chunks, and returns the pointer that stands for it in the row that is logged next.
 * `number` tells it from that row's other values.
 */
extern Datum toast_table_log_value(Relation rel, Datum value, Oid number);

#endif
