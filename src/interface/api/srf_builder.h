/* Builds the rows that a function returns, one value after another in the declared order. */
#ifndef APPEND_DELTA_API_SRF_BUILDER_H
#define APPEND_DELTA_API_SRF_BUILDER_H

#include "fmgr.h"
#include "nodes/execnodes.h"

#define SRF_MAX_COLUMNS 24

typedef struct SrfBuilder {
    TupleDesc desc;
    Tuplestorestate *rows;
    int filled;
    Datum values[SRF_MAX_COLUMNS];
    bool nulls[SRF_MAX_COLUMNS];
} SrfBuilder;

/* For a set-returning function, which then returns 0. */
extern void srf_builder_begin(SrfBuilder *output, FunctionCallInfo fcinfo);

/* For a function that returns one row, which it then gets from srf_builder_row(). */
extern void srf_builder_begin_one(SrfBuilder *output, FunctionCallInfo fcinfo);
extern Datum srf_builder_row(SrfBuilder *output);

/* A row is stored when its last value is added. */
extern void srf_builder_add(SrfBuilder *output, Datum value, bool is_null);

/* Into a smallint, integer, bigint, boolean, oid or timestamptz column. */
extern void srf_builder_add_number(SrfBuilder *output, int64 value);

/* NULL gives NULL. */
extern void srf_builder_add_text(SrfBuilder *output, const char *value);

#endif
