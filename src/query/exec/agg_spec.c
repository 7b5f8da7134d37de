/* Packs the node's specification into the lists that a plan can carry. */
#include "postgres.h"

#include "nodes/value.h"

#include "query/exec/agg_spec.h"

enum {
    SPEC_KEYS,
    SPEC_EQUALITIES,
    SPEC_AGGREGATES,
    SPEC_ORDER_COLUMNS,
    SPEC_ORDER_FLAGS,
    SPEC_REFERENCES,
    SPEC_SETS,
    SPEC_CRITERIA,
    SPEC_CRITERION_CLAUSES,
    SPEC_NUMBERS,
    SPEC_FIRST_JOIN
};

List *agg_spec_to_list(const AggSpec *spec)
{
    List *list = list_make5(spec->keys, spec->equalities, spec->aggregates, spec->order_columns,
                            spec->order_flags);
    ListCell *cell;

    list = lappend(list, spec->references);
    list = lappend(list, spec->sets);
    list = lappend(list, spec->criteria);
    list = lappend(list, spec->criterion_clauses);
    list = lappend(list, list_make5_int(spec->may_shuffle, spec->expects_shuffle,
                                        spec->order_is_whole, spec->limit, spec->is_distinct_on));
    foreach (cell, spec->joins) {
        JoinSpec *join = lfirst(cell);

        list = lappend(list, list_make3(makeInteger(join->type), join->clauses, join->quals));
    }
    return list;
}

AggSpec *agg_spec_from_list(List *list)
{
    AggSpec *spec = palloc0(sizeof(AggSpec));
    List *numbers = list_nth(list, SPEC_NUMBERS);
    ListCell *cell;

    spec->keys = list_nth(list, SPEC_KEYS);
    spec->equalities = list_nth(list, SPEC_EQUALITIES);
    spec->aggregates = list_nth(list, SPEC_AGGREGATES);
    spec->order_columns = list_nth(list, SPEC_ORDER_COLUMNS);
    spec->order_flags = list_nth(list, SPEC_ORDER_FLAGS);
    spec->references = list_nth(list, SPEC_REFERENCES);
    spec->sets = list_nth(list, SPEC_SETS);
    spec->criteria = list_nth(list, SPEC_CRITERIA);
    spec->criterion_clauses = list_nth(list, SPEC_CRITERION_CLAUSES);
    spec->may_shuffle = linitial_int(numbers);
    spec->expects_shuffle = lsecond_int(numbers);
    spec->order_is_whole = lthird_int(numbers);
    spec->limit = lfourth_int(numbers);
    spec->is_distinct_on = llast_int(numbers);
    for_each_from (cell, list, SPEC_FIRST_JOIN) {
        List *fields = lfirst(cell);
        JoinSpec *join = palloc(sizeof(JoinSpec));

        *join = (JoinSpec){intVal(linitial(fields)), lsecond(fields), lthird(fields)};
        spec->joins = lappend(spec->joins, join);
    }
    return spec;
}
