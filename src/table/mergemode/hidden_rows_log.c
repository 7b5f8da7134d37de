/* An inserted row has one sign, so a row that stands for a sum of signs is sent several times. */
#include "postgres.h"

#include "table/decoding/change_log.h"
#include "table/mergemode/hidden_rows_log.h"
#include "table/write/merge_rules.h"

static void log_copies(Relation rel, TupleTableSlot *row, int64 count)
{
    for (int64 i = 0; i < count; i++)
        change_log_add_insert(rel, row);
}

void hidden_rows_log(Relation rel, TupleTableSlot *row, int64 signs, void *unused)
{
    TableOptions options;

    options_get(rel, &options);
    if (options.merge_mode == MERGE_MODE_REPLACING) {
        change_log_add_insert(rel, row);
        return;
    }

    /* A state comes last and at least once, as it may show even where the signs sum to 0. */
    Datum *sign = &row->tts_values[options.sign_column - 1];
    Datum own_sign = *sign;
    int64 states = (int8)own_sign > 0 ? Max(signs, 1) : 0;

    *sign = Int64GetDatum(-1);
    log_copies(rel, row, states - signs);
    *sign = own_sign;
    log_copies(rel, row, states);
}
