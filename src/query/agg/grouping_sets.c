/* Makes the key vectors of each grouping set. */
#include "postgres.h"

#include "query/agg/grouping_sets.h"
#include "compat.h"

struct GroupingSets {
    const AggSpec *spec;
    const TypeInfo *key_types;
    Vector *numbers; /* a constant for each set */

    /* The perfect hash takes an absent key of an interned type only as a dictionary's. */
    Vector absent_word;
    Vector absent_interned;
    Dictionary no_entries;
};

static void make_vectors(GroupingSets *sets)
{
    Datum *numbers = palloc(grouping_sets_count(sets) * sizeof(Datum));
    bool *nulls = memset(palloc(VECTOR_ROWS), true, VECTOR_ROWS);

    sets->numbers = palloc(grouping_sets_count(sets) * sizeof(Vector));
    for (int set = 0; set < grouping_sets_count(sets); set++) {
        numbers[set] = Int32GetDatum(set);
        sets->numbers[set] =
            (Vector){.form = VECTOR_CONSTANT, .rows = VECTOR_ROWS, .values = &numbers[set]};
    }
    sets->absent_word = sets->numbers[0];
    sets->absent_word.nulls = nulls;
    sets->absent_interned = (Vector){.form = VECTOR_DICTIONARY,
                                     .rows = VECTOR_ROWS,
                                     .nulls = nulls,
                                     .codes = palloc0(VECTOR_ROWS * sizeof(uint32)),
                                     .dictionary = &sets->no_entries};
}

GroupingSets *grouping_sets_create(const AggSpec *spec, const TypeInfo *key_types)
{
    GroupingSets *sets = palloc0(sizeof(GroupingSets));

    sets->spec = spec;
    sets->key_types = key_types;
    if (spec->sets != NIL)
        make_vectors(sets);
    return sets;
}

int grouping_sets_count(const GroupingSets *sets)
{
    return Max(list_length(sets->spec->sets), 1);
}

static bool has_key(const GroupingSets *sets, int set, int key)
{
    return sets->spec->sets == NIL || (list_nth_int(sets->spec->sets, set) >> key & 1) != 0;
}

bool grouping_sets_is_total(const GroupingSets *sets, int set)
{
    const AggSpec *spec = sets->spec;

    return spec->sets == NIL ? spec->keys == NIL : list_nth_int(spec->sets, set) == 0;
}

void grouping_sets_choose_keys(const GroupingSets *sets, int set, const Vector *const *own,
                               const Vector **keys)
{
    int count = list_length(sets->spec->keys);

    for (int k = 0; k < count; k++)
        keys[k] = has_key(sets, set, k)                      ? own[k]
                  : !type_info_has_word(&sets->key_types[k]) ? &sets->absent_interned
                                                             : &sets->absent_word;
    if (sets->numbers)
        keys[count] = &sets->numbers[set];
}

static int key_of_reference(const AggSpec *spec, int reference)
{
    for (int k = 0; k < list_length(spec->references); k++) {
        if (list_nth_int(spec->references, k) == reference)
            return k;
    }
    elog(ERROR, "argument of GROUPING is no key of AppendDeltaAgg");
}

int32 *grouping_sets_grouping(const GroupingSets *sets, const GroupingFunc *call)
{
    int32 *results = palloc0(grouping_sets_count(sets) * sizeof(int32));
    ListCell *cell;

    foreach (cell, call->refs) {
        int key = key_of_reference(sets->spec, lfirst_int(cell));

        for (int set = 0; set < grouping_sets_count(sets); set++)
            results[set] = results[set] << 1 | !has_key(sets, set, key);
    }
    return results;
}
