/* Collects each group's distinct values, and writes them out in the order of each result. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "query/agg/distinct_list_agg.h"
#include "query/agg/value_counts.h"
#include "compat.h"

/* Of one group, in the current memory context. */
typedef struct Listed {
    ArrayBuildState *values; /* rising, and none NULL */
    bool has_null;
} Listed;

static Listed collect(ValueCounts *tallies, Oid type)
{
    Listed listed = {initArrayResult(type, CurrentMemoryContext, false), false};
    NullableDatum next;

    while (value_counts_next_value(tallies, &next) > 0) {
        if (next.isnull)
            listed.has_null = true;
        else
            accumArrayResult(listed.values, next.value, false, type, CurrentMemoryContext);
    }
    return listed;
}

static inline Datum value_at(const Listed *listed, const AggDefinition *recipe, int place)
{
    CHECK_FOR_INTERRUPTS();
    return listed->values->dvalues[recipe->descends ? listed->values->nelems - 1 - place : place];
}

static Datum make_array(const Listed *listed, const AggDefinition *recipe)
{
    Oid type = listed->values->element_type;
    ArrayBuildState *array = initArrayResult(type, CurrentMemoryContext, false);

    if (listed->has_null && recipe->nulls_first)
        accumArrayResult(array, (Datum)0, true, type, CurrentMemoryContext);
    for (int i = 0; i < listed->values->nelems; i++)
        accumArrayResult(array, value_at(listed, recipe, i), false, type, CurrentMemoryContext);
    if (listed->has_null && !recipe->nulls_first)
        accumArrayResult(array, (Datum)0, true, type, CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

static void append_text(StringInfo string, Datum value)
{
    const text *part = DatumGetTextPP(value);

    appendBinaryStringInfo(string, VARDATA_ANY(part), (int)VARSIZE_ANY_EXHDR(part));
}

static Datum make_string(const Listed *listed, const AggDefinition *recipe)
{
    StringInfoData string;

    initStringInfo(&string);
    for (int i = 0; i < listed->values->nelems; i++) {
        if (i > 0 && !recipe->delimiter->constisnull)
            append_text(&string, recipe->delimiter->constvalue);
        append_text(&string, value_at(listed, recipe, i));
    }
    return PointerGetDatum(cstring_to_text_with_len(string.data, string.len));
}

void distinct_list_agg_add(AggSink *pipeline, const AggArgument *term)
{
    ValueCounts *tallies = value_counts_sort(pipeline, term);
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    while (value_counts_next_keys(tallies, keys) > 0) {
        Listed listed = collect(tallies, exprType((Node *)term->expr));
        RowGroups *placement = partitioned_agg_place(pipeline->main, 0, keys, (Selection){1, NULL});

        foreach (cell, term->sorted) {
            const AggResult *column = lfirst(cell);
            const AggDefinition *recipe = &column->recipe;

            if (!recipe->delimiter)
                accumulator_add_one(column->state, placement, make_array(&listed, recipe));
            else if (listed.values->nelems > 0)
                accumulator_add_one(column->state, placement, make_string(&listed, recipe));
        }
        partitioned_agg_settle(pipeline->main);
        MemoryContextReset(CurrentMemoryContext);
    }
    value_counts_end(tallies);
}
