/* Builds the rows that a function returns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "interface/api/srf_builder.h"

void srf_builder_begin(SrfBuilder *output, FunctionCallInfo fcinfo)
{
    const ReturnSetInfo *info = (ReturnSetInfo *)fcinfo->resultinfo;

    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    *output = (SrfBuilder){.desc = info->setDesc, .rows = info->setResult};
    if (output->desc->natts > SRF_MAX_COLUMNS)
        elog(ERROR, "function returns more than %d columns", SRF_MAX_COLUMNS);
}

void srf_builder_begin_one(SrfBuilder *output, FunctionCallInfo fcinfo)
{
    *output = (SrfBuilder){0};
    if (get_call_result_type(fcinfo, NULL, &output->desc) != TYPEFUNC_COMPOSITE ||
        output->desc->natts > SRF_MAX_COLUMNS)
        elog(ERROR, "function must return a row of at most %d columns", SRF_MAX_COLUMNS);
}

Datum srf_builder_row(SrfBuilder *output)
{
    return HeapTupleGetDatum(
        heap_form_tuple(BlessTupleDesc(output->desc), output->values, output->nulls));
}

void srf_builder_add(SrfBuilder *output, Datum value, bool is_null)
{
    output->values[output->filled] = value;
    output->nulls[output->filled] = is_null;
    if (++output->filled < output->desc->natts || output->rows == NULL)
        return;
    CHECK_FOR_INTERRUPTS();
    tuplestore_putvalues(output->rows, output->desc, output->values, output->nulls);
    output->filled = 0;
}

void srf_builder_add_number(SrfBuilder *output, int64 value)
{
    srf_builder_add(output, Int64GetDatum(value), false);
}

void srf_builder_add_text(SrfBuilder *output, const char *value)
{
    srf_builder_add(output, value != NULL ? CStringGetTextDatum(value) : (Datum)0, value == NULL);
}
