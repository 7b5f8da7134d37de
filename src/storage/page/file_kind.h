/* Tells from its pages whose format a table's file has, whatever the catalog says. */
#ifndef APPEND_DELTA_PAGE_FILE_KIND_H
#define APPEND_DELTA_PAGE_FILE_KIND_H

#include "utils/relcache.h"

typedef enum FileKind {
    FILE_UNKNOWN, /* empty, damaged, or out of this session's reach */
    FILE_HEAP,
    FILE_APPEND_DELTA
} FileKind;

/* Goes by the first page that has been written. The caller has locked the table. */
extern FileKind file_kind_read(Relation rel);

/*
 * Goes by block 0 as it is on disk, and so may miss a file that is younger than the last
 * checkpoint. It counts as no read, and damage to the page raises no error.
 */
extern FileKind file_kind_peek(Relation rel);

#endif
