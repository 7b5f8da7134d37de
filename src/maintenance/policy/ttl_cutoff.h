/* Which values of a table's expire_column are too old, and when others will be. */
#ifndef APPEND_DELTA_POLICY_TTL_CUTOFF_H
#define APPEND_DELTA_POLICY_TTL_CUTOFF_H

#include "datatype/timestamp.h"

typedef struct TtlCutoff {
    TimestampTz now;
    Oid type;     /* date, timestamp or timestamptz */
    int64 cutoff; /* now - expire_after as a timestamp; in local time for the first two types */
    int64 limit;  /* the least value of the column that has not expired */
} TtlCutoff;

/* A value has expired if SQL says that `value < now - age`, in the database's time zone. */
extern TtlCutoff ttl_cutoff_at(TimestampTz now, const Interval *age, Oid type);

/* When to look again for the sake of a value that has not expired; DT_NOEND for infinity. */
extern TimestampTz ttl_cutoff_next(const TtlCutoff *deadline, int64 value);

#endif
