/*
 * Zone maps: what is known about a column's values in a bucket, a segment or a vector without
 * reading them. They cover every stored row, deleted ones too.
 */
#ifndef APPEND_DELTA_ZONEMAP_ZONE_MAP_H
#define APPEND_DELTA_ZONEMAP_ZONE_MAP_H

#include "compute/vector/type_info.h"
#include "storage/segment/segment.h"

/* No value but NULL lies outside the bounds. A bound that is missing says nothing. */
typedef struct Bounds {
    bool has_low;
    bool has_high;
    Datum low;
    Datum high;
} Bounds;

typedef struct Zone {
    uint64 rows;
    uint64 nulls;
    Bounds ordered;  /* the least and the greatest value, by the column's type and collation */
    Bounds bytewise; /* text and bytea, by memcmp(); shortened, so perhaps not valid strings */
    bool has_sum;    /* int2, int4, int8, and numerics of one display scale; never in a vector */
    int sum_scale;   /* that scale; the sum is in units of 10^-scale */
    int128 sum;
} Zone;

/* How a column's zones are built and read. Holds pointers into the context it was made in. */
typedef struct ZoneColumn {
    AttrNumber attnum;
    TypeInfo info;
    bool is_string;  /* it has bytewise bounds */
    bool is_ordered; /* it has ordered bounds; with neither kind, only NULLs are counted */
    uint32 stamp;
} ZoneColumn;

extern void zone_column_init(ZoneColumn *column, const FormData_pg_attribute *attribute);

/* Whether the column's two kinds of bounds are in one order, so that only one is stored. */
static inline bool zone_order_is_bytewise(const ZoneColumn *column)
{
    return column->is_string && column->info.order == COMPARE_BYTES;
}

/* Reading. Bounds by reference point into the segment's header, and last while it is open. */

/* The zone of a segment or of a bucket's summary; false if it has none for the column. */
extern bool zone_read(const Segment *segment, const ZoneColumn *column, Zone *zone);

/* The zone of `rows` rows that all hold one value, which must be a plain one. */
extern void zone_of_value(const ZoneColumn *column, Datum value, bool is_null, uint64 rows,
                          Zone *zone);

/*
 * Fills in one zone for each of a segment's vectors, in memory of the current context. False if
 * none were stored, as when they would say no more than the segment's.
 */
extern bool zone_read_vectors(Segment *segment, const ZoneColumn *column, uint32 rows, Zone *zones);

/* Writing. Results and scratch memory are left in the current memory context. */

#define ZONE_MAX_PARTS 3

#define ZONE_WANT_BLOOM 0x1 /* the column is one of bloom_columns */
#define ZONE_WANT_ORDER 0x2 /* it is in the key: find ordered bounds, whatever comparing costs */

/* Fills in the PART_ZONE, PART_GROUP_ZONES and PART_BLOOM parts that apply; returns how many. */
extern int zone_build_parts(const FormData_pg_attribute *attribute, const Column *column,
                            const EncodedChunk *chunk, int wants, NewPart *parts);

/* The PART_ZONE parts of a summary of some sealed segments; possibly none. */
extern NewPart *zone_summarize(Relation rel, const Entry *segments, int count, int *part_count);

#endif
