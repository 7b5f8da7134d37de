/*
 * Compares a column with some values, and says from a zone map, a Bloom filter or a dictionary
 * how that can turn out. It calls only support functions of the column's operator families, never
 * a function that the query names, so no value of a hidden row can leak through it.
 */
#ifndef APPEND_DELTA_SCAN_COMPARISON_H
#define APPEND_DELTA_SCAN_COMPARISON_H

#include "fmgr.h"

#include "scan/zoneview.h"

/* The results that a condition may have in some rows, as a set. */
typedef uint8 Outcomes;

#define MAY_BE_TRUE 0x1
#define MAY_BE_FALSE 0x2
#define MAY_BE_NULL 0x4
#define MAY_BE_ANYTHING 0x7

extern Outcomes outcomes_not(Outcomes a);
extern Outcomes outcomes_and(Outcomes a, Outcomes b);
extern Outcomes outcomes_or(Outcomes a, Outcomes b);

/* Where the column lies relative to the value; an operator accepts a set of these. */
#define SIDE_LESS 0x1
#define SIDE_EQUAL 0x2
#define SIDE_GREATER 0x4

typedef enum CompareMethod {
    COMPARE_NOTHING, /* the zones do not serve, though a Bloom filter may */
    COMPARE_INTEGERS,
    COMPARE_BYTES,
    COMPARE_BY_FUNCTION
} CompareMethod;

typedef struct Comparison {
    ViewColumn *column;
    Oid op;
    Oid collation;
    Oid value_type;
    uint8 sides;
    bool all; /* it must hold for every value, not just for one */
    CompareMethod method;
    FmgrInfo compare;
    FmgrInfo cast;  /* applied to the column first, if fn_oid is valid */
    bool zone_skew; /* the column goes through the time zone, which can step back */
    bool same_type;

    int count;
    Datum *values; /* none is NULL */
    bool has_null;
    bool sorted;
    bool hashed; /* `hashes` has been tried */
    uint32 *hashes;
    uint32 hash_stamp;
} Comparison;

/* Whether a function of one argument keeps the order of a column well enough to prune. */
extern bool comparison_allows_cast(Oid function);

/* Prepares `cast(column) op value`, where the cast may be invalid. False if it cannot prune. */
extern bool comparison_init(Comparison *comparison, ViewColumn *column, Oid cast, Oid op,
                            Oid collation);

/* Takes over the values, which must be plain, and may reorder them. */
extern void comparison_set_values(Comparison *comparison, Datum *values, int count, bool has_null);

/* Takes plain copies of values that are not NULL, in the current memory context. */
extern void comparison_copy_values(Comparison *comparison, const Datum *values, int count);

/* For estimates: compares with a value of the column itself, in place of one not yet known. */
extern void comparison_set_sample(Comparison *comparison, Datum value);

/* `absent` says that no row is known to equal any of the values. The zone may be NULL. */
extern Outcomes comparison_outcomes(Comparison *comparison, const Zone *zone, bool absent);

/* Whether it is an equality with one of the values, which the next two can rule out. */
extern bool comparison_is_lookup(const Comparison *comparison);
extern bool comparison_in_bloom(Comparison *comparison, Segment *segment, MemoryContext context);
extern bool comparison_in_dictionary(Comparison *comparison, Dictionary *dictionary, uint32 rows);

/*
 * The function that hashes the values as the column's default one hashes it, with the column's
 * collation; invalid if there is none.
 */
extern Oid comparison_hash_function(const Comparison *comparison);

/* The outcomes of "starts with the prefix", if `exact`, or of something that implies it. */
extern Outcomes prefix_outcomes(const Zone *zone, const char *prefix, size_t length, bool exact);

#endif
