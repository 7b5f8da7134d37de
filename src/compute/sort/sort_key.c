/* Makes sort keys, and tuples of their values. */
#include "postgres.h"

#include "compute/sort/sort_key.h"

const SortKey sort_key_of_integers = {
    .info = {.length = sizeof(int64), .by_value = true, .order = COMPARE_INTEGER}};

void sort_key_init(SortKey *key, Oid type, Oid ordering, Oid collation, bool nulls_first)
{
    key->descending = type_info_for_ordering(&key->info, type, ordering, collation);
    key->nulls_first = nulls_first;
}

KeyTuple key_tuple_create(int count)
{
    Datum *values = palloc((sizeof(Datum) + sizeof(bool)) * count);

    return (KeyTuple){.count = count, .values = values, .nulls = (bool *)(values + count)};
}
