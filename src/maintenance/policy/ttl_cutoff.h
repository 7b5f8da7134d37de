/* Which values of a table's expire_column are too old, and when others will be. */
#ifndef APPEND_DELTA_POLICY_TTL_CUTOFF_H
#define APPEND_DELTA_POLICY_TTL_CUTOFF_H

#include "datatype/timestamp.h"

#include "storage/relation/table_options.h"
#include "storage/zonemap/zone_map.h"

typedef struct TtlCutoff {
    TimestampTz now;
    Oid type;     /* date, timestamp or timestamptz */
    int64 cutoff; /* now - expire_after as a timestamp; in local time for the first two types */
    int64 limit;  /* the least value of the column that has not expired */
} TtlCutoff;

/* A value has expired if SQL says that `value < now - age`, in the database's time zone. */
extern TtlCutoff ttl_cutoff_at(TimestampTz now, const Interval *age, Oid type);

/* When to look again for the sake of a value that has not expired; DT_NOEND for infinity. */
extern TimestampTz ttl_cutoff_next(const TtlCutoff *cutoff, int64 value);

extern void ttl_cutoff_init_column(ZoneColumn *column, Relation rel, const TableOptions *options);

/* False if the entry has no zone map. The bounds are by value, so they outlast its header. */
extern bool ttl_cutoff_read_zone(Relation rel, const ZoneColumn *column, const Entry *entry,
                                 Zone *zone);

/* Whether every row of the zone has a value below the limit. */
extern bool ttl_cutoff_covers(const Zone *zone, int64 limit);

/* Whether a segment will soon expire as a whole, so that compacting it would be wasted work. */
extern bool ttl_cutoff_is_near(Relation rel, const TableOptions *options, const Entry *entry);

#endif
