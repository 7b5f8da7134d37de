/* Keeps the values by reference that states point at. */
#include "postgres.h"

#include "utils/datum.h"

#include "compute/aggfunc/accumulator_state.h"

void state_store_value(Accumulator *accumulator, int word, uint32 group, Datum value)
{
    uint64 *held = &state_words(accumulator, word)[group];

    if (!accumulator->by_value && value != *held) {
        MemoryContext caller = MemoryContextSwitchTo(accumulator->groups->values);

        value = datumCopy(value, false, accumulator->length);
        MemoryContextSwitchTo(caller);
        if (*held != 0)
            pfree(DatumGetPointer(*held));
    }
    *held = value;
}
