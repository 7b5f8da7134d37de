/* Builds the rows that a function returns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "interface/api/srf_builder.h"

void output_begin(Output *output, FunctionCallInfo fcinfo)
{
    const ReturnSetInfo *info = (ReturnSetInfo *)fcinfo->resultinfo;

    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    *output = (Output){.desc = info->setDesc, .rows = info->setResult};
    if (output->desc->natts > OUTPUT_MAX_COLUMNS)
        elog(ERROR, "function returns more than %d columns", OUTPUT_MAX_COLUMNS);
}

void output_begin_one(Output *output, FunctionCallInfo fcinfo)
{
    *output = (Output){0};
    if (get_call_result_type(fcinfo, NULL, &output->desc) != TYPEFUNC_COMPOSITE ||
        output->desc->natts > OUTPUT_MAX_COLUMNS)
        elog(ERROR, "function must return a row of at most %d columns", OUTPUT_MAX_COLUMNS);
}

Datum output_row(Output *output)
{
    return HeapTupleGetDatum(
        heap_form_tuple(BlessTupleDesc(output->desc), output->values, output->nulls));
}

void output_add(Output *output, Datum value, bool is_null)
{
    output->values[output->filled] = value;
    output->nulls[output->filled] = is_null;
    if (++output->filled < output->desc->natts || output->rows == NULL)
        return;
    CHECK_FOR_INTERRUPTS();
    tuplestore_putvalues(output->rows, output->desc, output->values, output->nulls);
    output->filled = 0;
}

void output_add_number(Output *output, int64 value)
{
    output_add(output, Int64GetDatum(value), false);
}

void output_add_text(Output *output, const char *value)
{
    output_add(output, value != NULL ? CStringGetTextDatum(value) : (Datum)0, value == NULL);
}
