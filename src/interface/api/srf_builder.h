/* Builds the rows that a function returns, one value after another in the declared order. */
#ifndef APPEND_DELTA_API_SRF_BUILDER_H
#define APPEND_DELTA_API_SRF_BUILDER_H

#include "fmgr.h"
#include "nodes/execnodes.h"

#define OUTPUT_MAX_COLUMNS 24

typedef struct Output {
    TupleDesc desc;
    Tuplestorestate *rows;
    int filled;
    Datum values[OUTPUT_MAX_COLUMNS];
    bool nulls[OUTPUT_MAX_COLUMNS];
} Output;

/* For a set-returning function, which then returns 0. */
extern void output_begin(Output *output, FunctionCallInfo fcinfo);

/* For a function that returns one row, which it then gets from output_row(). */
extern void output_begin_one(Output *output, FunctionCallInfo fcinfo);
extern Datum output_row(Output *output);

/* A row is stored when its last value is added. */
extern void output_add(Output *output, Datum value, bool is_null);

/* Into a smallint, integer, bigint, boolean, oid or timestamptz column. */
extern void output_add_number(Output *output, int64 value);

/* NULL gives NULL. */
extern void output_add_text(Output *output, const char *value);

#endif
