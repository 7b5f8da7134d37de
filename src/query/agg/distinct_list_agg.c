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
typedef struct ValueList {
    ArrayBuildState *values; /* rising, and none NULL */
    bool has_null;
} ValueList;

static ValueList collect(ValueCounts *counts, Oid type)
{
    ValueList list = {initArrayResult(type, CurrentMemoryContext, false), false};
    NullableDatum next;

    while (value_counts_next_value(counts, &next) > 0) {
        if (next.isnull)
            list.has_null = true;
        else
            accumArrayResult(list.values, next.value, false, type, CurrentMemoryContext);
    }
    return list;
}

static inline Datum value_at(const ValueList *list, const AggDefinition *def, int place)
{
    CHECK_FOR_INTERRUPTS();
    return list->values->dvalues[def->descends ? list->values->nelems - 1 - place : place];
}

static Datum make_array(const ValueList *list, const AggDefinition *def)
{
    Oid type = list->values->element_type;
    ArrayBuildState *array = initArrayResult(type, CurrentMemoryContext, false);

    if (list->has_null && def->nulls_first)
        accumArrayResult(array, (Datum)0, true, type, CurrentMemoryContext);
    for (int i = 0; i < list->values->nelems; i++)
        accumArrayResult(array, value_at(list, def, i), false, type, CurrentMemoryContext);
    if (list->has_null && !def->nulls_first)
        accumArrayResult(array, (Datum)0, true, type, CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

static void append_text(StringInfo string, Datum value)
{
    const text *part = DatumGetTextPP(value);

    appendBinaryStringInfo(string, VARDATA_ANY(part), (int)VARSIZE_ANY_EXHDR(part));
}

static Datum make_string(const ValueList *list, const AggDefinition *def)
{
    StringInfoData string;

    initStringInfo(&string);
    for (int i = 0; i < list->values->nelems; i++) {
        if (i > 0 && !def->delimiter->constisnull)
            append_text(&string, def->delimiter->constvalue);
        append_text(&string, value_at(list, def, i));
    }
    return PointerGetDatum(cstring_to_text_with_len(string.data, string.len));
}

void distinct_list_agg_add(AggSink *sink, const AggArgument *arg)
{
    ValueCounts *counts = value_counts_sort(sink, arg);
    const Vector *keys[GROUP_MAX_KEYS];
    ListCell *cell;

    while (value_counts_next_keys(counts, keys) > 0) {
        ValueList list = collect(counts, exprType((Node *)arg->expr));
        RowGroups *row_groups =
            partitioned_agg_find_groups(sink->main, 0, keys, (Selection){1, NULL});

        foreach (cell, arg->sorted) {
            const AggResult *column = lfirst(cell);
            const AggDefinition *def = &column->def;

            if (!def->delimiter)
                accumulator_add_one(column->state, row_groups, make_array(&list, def));
            else if (list.values->nelems > 0)
                accumulator_add_one(column->state, row_groups, make_string(&list, def));
        }
        partitioned_agg_flush_if_full(sink->main);
        MemoryContextReset(CurrentMemoryContext);
    }
    value_counts_end(counts);
}
