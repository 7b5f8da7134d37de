/* What the engine knows of core's comparison operators. */
#ifndef APPEND_DELTA_VECTOR_COMPARISON_H
#define APPEND_DELTA_VECTOR_COMPARISON_H

#include "access/stratnum.h"
#include "utils/uuid.h"

#include "compat.h"
#include "vector/term.h"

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

typedef struct Comparison {
    Collating collating;
    int strategy; /* of btree, or NOT_EQUAL_STRATEGY */
    Oid family;
    Oid types[2];
    Oid collation; /* invalid where comparing the bytes gives the answer */
} Comparison;

/* False if the engine has no kernel for the operator. */
extern bool comparison_describe(Oid operator_id, Oid collation, Comparison *comparison);

typedef struct Bytes {
    const char *data;
    int length;
} Bytes;

static inline Bytes bytes_of(Datum value, Collating collating)
{
    const char *pointer = DatumGetPointer(value);
    Bytes bytes;

    if (collating == COLLATING_UUID)
        return (Bytes){pointer, UUID_LEN};
    bytes = (Bytes){VARDATA_ANY(pointer), VARSIZE_ANY_EXHDR(pointer)};
    while (collating == COLLATING_PADDED && bytes.length > 0 && bytes.data[bytes.length - 1] == ' ')
        bytes.length--;
    return bytes;
}

static inline int bytes_compare(Bytes a, Bytes b)
{
    int order = memcmp(a.data, b.data, Min(a.length, b.length));

    return order != 0 ? order : a.length - b.length;
}

#endif
