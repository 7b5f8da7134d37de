/* Finds the columns of options in a row type: see option_columns.h. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/vector/type_info.h"
#include "compute/vector/type_stamp.h"
#include "storage/relation/option_columns.h"

/* NULL if the option can use a column of this type; otherwise what it needs. */
static const char *unmet_need(OptionId id, Oid declared_type)
{
    Oid type = getBaseType(declared_type);

    switch (id) {
    case OPTION_BLOOM_COLUMNS:
        return OidIsValid(lookup_type_cache(type, TYPECACHE_HASH_PROC)->hash_proc)
                   ? NULL
                   : "a type with a default hash operator class";
    case OPTION_SIGN_COLUMN:
        return type_is_integer(type) ? NULL : "smallint, integer or bigint";
    case OPTION_DELETED_COLUMN:
        return type == BOOLOID || type_is_integer(type) ? NULL
                                                        : "boolean, smallint, integer or bigint";
    case OPTION_EXPIRE_COLUMN:
        return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID
                   ? NULL
                   : "date, timestamp or timestamptz";
    default:
        return OidIsValid(lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc)
                   ? NULL
                   : "a type with a default btree ordering";
    }
}

static Form_pg_attribute find_column(TupleDesc desc, const char *name)
{
    for (int i = 0; i < desc->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(desc, i);

        if (!column->attisdropped && strcmp(NameStr(column->attname), name) == 0)
            return column;
    }
    return NULL;
}

static AttrNumber resolve_column(ColumnScope *scope, DefElem *option, const char *name,
                                 bool is_item)
{
    Form_pg_attribute column = find_column(scope->desc, name);
    const char *need =
        column != NULL && is_item ? unmet_need(option_id(option), column->atttypid) : NULL;

    if (column != NULL && need == NULL && !compat_column_is_virtual(column))
        return column->attnum;
    if (need != NULL &&
        (option_id(option) == OPTION_CLUSTER_BY || option_id(option) == OPTION_VERSION_COLUMN))
        scope->unordered = column->attnum;
    if (!scope->strict)
        return InvalidAttrNumber;
    if (column == NULL)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
                        errmsg("column \"%s\" named in option \"%s\" does not exist", name,
                               option->defname),
                        errdetail("The option accepts columns of the table, named as in SQL.")));
    if (need != NULL)
        ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
                        errmsg("option \"%s\" cannot use column \"%s\" of type %s", option->defname,
                               name, format_type_be(column->atttypid)),
                        errdetail("The option accepts %s.", need)));
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("option \"%s\" cannot use virtual generated column \"%s\"",
                           option->defname, name),
                    errhint("Make the column STORED.")));
}

static void check_expression(const ColumnScope *scope, DefElem *option,
                             const OptionExpression *expression, const char *need)
{
    option_expression_check(expression->expr, scope->desc);
    if (need != NULL)
        ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
                        errmsg("option \"%s\" cannot use expression %s of type %s", option->defname,
                               expression->text, format_type_be(expression->type)),
                        errdetail("The option accepts %s.", need)));
}

/* Its number is that of its place in the option, unless the other option has it already. */
static AttrNumber resolve_expression(ColumnScope *scope, DefElem *option, const OptionItem *item,
                                     int place)
{
    ListCell *cell;

    foreach (cell, option_item_columns(item))
        if (resolve_column(scope, option, strVal(lfirst(cell)), false) == InvalidAttrNumber)
            return InvalidAttrNumber;

    OptionExpression *expression = option_expression_read(item, scope->desc);

    if (expression == NULL)
        return InvalidAttrNumber;

    Oid type = expression->type;
    const char *need = get_typtype(type) == TYPTYPE_PSEUDO ? "a type that a column can have"
                                                           : unmet_need(option_id(option), type);

    if (scope->strict)
        check_expression(scope, option, expression, need);
    if (need != NULL)
        return InvalidAttrNumber;
    foreach (cell, scope->expressions)
        if (((OptionExpression *)lfirst(cell))->digest == expression->digest)
            return ((OptionExpression *)lfirst(cell))->attnum;
    expression->attnum =
        (AttrNumber)(FIRST_EXPRESSION_ATTNUM + place +
                     (option_id(option) == OPTION_CLUSTER_BY ? 0 : MAX_KEY_COLUMNS));
    scope->expressions = lappend(scope->expressions, expression);
    return expression->attnum;
}

int option_columns_resolve(ColumnScope *scope, DefElem *option, List *items, AttrNumber *columns,
                           int max)
{
    int count = 0;

    if (list_length(items) > max)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg_plural("option \"%s\" accepts at most %d column",
                                      "option \"%s\" accepts at most %d columns", max,
                                      option->defname, max),
                        errdetail("Column \"%s\" is one too many.",
                                  ((OptionItem *)list_nth(items, max))->text)));
    for (int i = 0; i < list_length(items); i++) {
        const OptionItem *item = list_nth(items, i);

        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(item->text, ((OptionItem *)list_nth(items, earlier))->text) == 0)
                ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
                                errmsg("column \"%s\" appears twice in option \"%s\"", item->text,
                                       option->defname)));
        if (scope->desc == NULL)
            continue;
        columns[count] = item->is_expression ? resolve_expression(scope, option, item, i)
                                             : resolve_column(scope, option, item->text, true);
        if (columns[count] != InvalidAttrNumber)
            count++;
    }
    return count;
}

/* What tells one column of a key from any other, and its order from any other. */
static uint32 add_to_stamp(uint32 stamp, const ColumnScope *scope, AttrNumber attnum)
{
    ListCell *cell;

    foreach (cell, scope->expressions) {
        const OptionExpression *own = lfirst(cell);

        if (own->attnum == attnum)
            return murmurhash32(murmurhash32(stamp ^ (uint32)own->digest ^ (uint32)attnum) ^
                                type_order_stamp(own->type, own->collation));
    }

    Form_pg_attribute column = TupleDescAttr(scope->desc, attnum - 1);

    return murmurhash32(murmurhash32(stamp ^ (uint32)attnum) ^
                        type_order_stamp(column->atttypid, column->attcollation));
}

uint32 option_columns_key_stamp(const ColumnScope *scope, const TableOptions *options)
{
    uint32 stamp = murmurhash32(options->curve + 1);

    for (int i = 0; i < options->key_count; i++)
        stamp = add_to_stamp(stamp, scope, options->key[i]);
    return stamp != 0 ? stamp : 1;
}
