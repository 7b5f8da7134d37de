/* What the engine knows of core's comparison operators. */
#ifndef APPEND_DELTA_EXPR_COMPARE_INFO_H
#define APPEND_DELTA_EXPR_COMPARE_INFO_H

#include "access/stratnum.h"
#include "utils/uuid.h"

#include "codec/base/bytes.h"
#include "compute/expr/expr_node.h"

#define NOT_EQUAL_STRATEGY (BTMaxStrategyNumber + 1)

/* How the values of a type are compared. */
typedef enum Collating {
    COLLATING_NONE,
    COLLATING_INTEGER,
    COLLATING_MOMENT, /* a date or timestamp against another of these types */
    COLLATING_FLOAT,
    COLLATING_NUMERIC,
    COLLATING_VARLENA,
    COLLATING_PADDED, /* without trailing spaces */
    COLLATING_UUID
} Collating;

typedef struct CompareInfo {
    Collating collating;
    int strategy; /* of btree, or NOT_EQUAL_STRATEGY */
    Oid family;
    Oid types[2];
    Oid collation; /* invalid where comparing the bytes gives the answer */
} CompareInfo;

/* False if the engine has no kernel for the operator. */
extern bool compare_info_describe(Oid operator_id, Oid collation, CompareInfo *comparison);

/* The bytes of a by-reference value that a comparison looks at. */
static inline Bytes bytes_of(Datum value, Collating collating)
{
    Bytes bytes = value_bytes(value, collating == COLLATING_UUID ? UUID_LEN : -1);

    while (collating == COLLATING_PADDED && bytes.length > 0 && bytes.data[bytes.length - 1] == ' ')
        bytes.length--;
    return bytes;
}

#endif
