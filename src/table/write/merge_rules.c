/* The rules of the merge modes that concern one row at a time. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "codec/base/bytes.h"
#include "table/write/merge_rules.h"

bool merge_rules_applies(Relation rel)
{
    TableOptions options;

    options_get(rel, &options);
    return options.merge_mode != MERGE_MODE_APPEND;
}

AttrNumber merge_rules_flag_column(const TableOptions *options)
{
    if (options->merge_mode == MERGE_MODE_REPLACING)
        return options->deleted_column;
    return options->sign_column;
}

/* Nothing keeps an operator class from being dropped, and a shorter key would fold rows away. */
static void refuse_unordered(Relation rel, AttrNumber attnum)
{
    const FormData_pg_attribute *column = TupleDescAttr(RelationGetDescr(rel), attnum - 1);

    ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
                    errmsg("the merge_mode of table \"%s\" cannot order column \"%s\"",
                           RelationGetRelationName(rel), NameStr(column->attname)),
                    errdetail("Type %s has no default btree operator class.",
                              format_type_be(column->atttypid)),
                    errhint("Create the operator class again.")));
}

bool merge_rules_get(Relation rel, MergeRule *rule)
{
    TableOptions options;

    options_get(rel, &options);
    if (options.merge_mode == MERGE_MODE_APPEND)
        return false;
    if (options.unordered_column != InvalidAttrNumber)
        refuse_unordered(rel, options.unordered_column);
    rule->mode = options.merge_mode;
    cluster_key_order_init(&rule->order, rel, &options);
    memcpy(rule->key, options.key, sizeof(rule->key));
    rule->flag_column = merge_rules_flag_column(&options);
    rule->version_column = options.version_column;
    rule->version_key = (SortKey){.nulls_first = true};
    if (rule->version_column != InvalidAttrNumber) {
        zone_column_init(&rule->version_order,
                         TupleDescAttr(RelationGetDescr(rel), rule->version_column - 1));
        rule->version_key.info = rule->version_order.info;
    }
    return true;
}

void merge_rules_key_of_slot(const MergeRule *rule, TupleTableSlot *slot, KeyBound *key)
{
    *key = (KeyBound){.count = (uint8)rule->order.count};
    for (int k = 0; k < key->count; k++) {
        Datum value = slot_getattr(slot, rule->key[k], &key->nulls[k]);

        if (!key->nulls[k] && rule->order.columns[k].info.length == -1)
            value = PointerGetDatum(PG_DETOAST_DATUM(value));
        key->values[k] = key->nulls[k] ? 0 : value;
    }
}

Change merge_rules_change_of_flag(MergeMode mode, AttrNumber flag_column, TupleTableSlot *slot)
{
    bool is_null = true;
    Datum flag = flag_column != InvalidAttrNumber ? slot_getattr(slot, flag_column, &is_null) : 0;

    /* A valid flag is -1, 0 or 1 in a type of any width. */
    return merge_rules_change(mode, 0, is_null ? 0 : (int8)flag);
}

Change merge_rules_change_of_slot(const MergeRule *rule, TupleTableSlot *slot)
{
    Change change = merge_rules_change_of_flag(rule->mode, rule->flag_column, slot);

    if (rule->version_column != InvalidAttrNumber)
        change.version = slot_getattr(slot, rule->version_column, &change.version_is_null);
    if (!change.version_is_null && rule->version_order.info.length == -1)
        change.version = PointerGetDatum(PG_DETOAST_DATUM(change.version));
    return change;
}

void merge_rules_check_row(Relation rel, const TableOptions *options, const TupleTableSlot *slot)
{
    AttrNumber column = merge_rules_flag_column(options);

    if (column == InvalidAttrNumber)
        return;

    const FormData_pg_attribute *attribute = TupleDescAttr(RelationGetDescr(rel), column - 1);
    bool is_sign = options->merge_mode != MERGE_MODE_REPLACING;
    bool is_null = slot->tts_isnull[column - 1];
    int64 value = is_null ? 0 : value_integer(slot->tts_values[column - 1], attribute->attlen);

    if (value == 1 || value == (is_sign ? -1 : 0))
        return;
    ereport(ERROR, (errcode(ERRCODE_CHECK_VIOLATION),
                    is_sign ? errmsg("sign column \"%s\" of table \"%s\" must be 1 or -1",
                                     NameStr(attribute->attname), RelationGetRelationName(rel))
                            : errmsg("deleted column \"%s\" of table \"%s\" must be 0 or 1",
                                     NameStr(attribute->attname), RelationGetRelationName(rel)),
                    is_null ? errdetail("The row has NULL there.")
                            : errdetail("The row has %lld there.", (long long)value),
                    errtablecol(rel, column)));
}

Vector merge_rules_phases(const Vector *markers, const Selection *rows, Datum *room)
{
    int count = markers->form == VECTOR_CONSTANT ? 1 : selection_row(rows, rows->count - 1) + 1;

    for (int row = 0; row < count; row++)
        room[row] = markers->values[row] != MARKER_RESET;
    return (Vector){.form = markers->form, .rows = markers->rows, .values = room};
}

void merge_rules_extend_sort(MergeRule *rule, const ChangeFields *fields, RowOrder *key)
{
    row_order_add(key, fields->phase, &sort_key_of_integers);
    if (rule->mode == MERGE_MODE_VERSIONED_COLLAPSING) {
        SortKey version = sort_key_ascending(&rule->version_order.info);

        row_order_add(key, fields->version, &version);
    }
}
