/* A mark records that a transaction has deleted, updated or locked a row. */
#ifndef APPEND_DELTA_SEGMENT_MARK_H
#define APPEND_DELTA_SEGMENT_MARK_H

#include "storage/buf.h"

#include "storage/page/directory.h"

typedef enum MarkKind {
    MARK_LOCK,
    MARK_DELETE,
    MARK_UPDATE,
    MARK_MOVED_PARTITION
} MarkKind;

/* Stored as it is. An update that changes a key has the mode LockTupleExclusive. */
typedef struct Mark {
    TransactionId xid;
    CommandId cid;
    uint64 position : SEGMENT_ROW_BITS;
    uint64 kind : 2;
    uint64 mode : 2; /* a LockTupleMode */
    uint64 reserved : 3;
    uint64 successor : 40; /* of an update; else NO_ROW */
} Mark;

/* The locked marks of a slot. */
typedef struct MarkStore {
    Relation rel;
    Buffer root;
    uint32 slot;
    uint64 generation;
} MarkStore;

#endif
