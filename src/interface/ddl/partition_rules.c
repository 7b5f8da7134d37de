/* The partition keys that a merge mode allows. */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_opfamily.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "interface/ddl/partition_rules.h"
#include "storage/relation/option_parse.h"

static bool key_has_column(Relation rel, const TableOptions *options, const char *name)
{
    for (int i = 0; i < options->key_count; i++)
        if (namestrcmp(&TupleDescAttr(RelationGetDescr(rel), options->key[i] - 1)->attname, name) ==
            0)
            return true;
    return false;
}

static void check_columns(Relation rel, const TableOptions *options, Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    Bitmapset *columns = NULL;

    pull_varattnos((Node *)key->partexprs, 1, &columns);
    for (int i = 0; i < key->partnatts; i++)
        if (key->partattrs[i] != InvalidAttrNumber)
            columns =
                bms_add_member(columns, key->partattrs[i] - FirstLowInvalidHeapAttributeNumber);
    for (int member = -1; (member = bms_next_member(columns, member)) >= 0;) {
        AttrNumber column = (AttrNumber)(member + FirstLowInvalidHeapAttributeNumber);
        const char *name = get_attname(RelationGetRelid(parent), column, true);

        if (name == NULL || !key_has_column(rel, options, name))
            ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                            errmsg("cluster_by of table \"%s\" must contain the partition key "
                                   "under merge_mode \"%s\"",
                                   RelationGetRelationName(rel),
                                   option_merge_mode_name(options->merge_mode)),
                            errdetail("Table \"%s\" is partitioned by \"%s\".",
                                      RelationGetRelationName(parent), name != NULL ? name : "*"),
                            errhint("Add the partition key's columns to cluster_by.")));
    }
}

/* NULL if the expression is not a cast. */
static Node *cast_operand(Node *expr)
{
    if (IsA(expr, RelabelType))
        return (Node *)((RelabelType *)expr)->arg;
    if (IsA(expr, CoerceViaIO))
        return (Node *)((CoerceViaIO *)expr)->arg;
    if (IsA(expr, CoerceToDomain))
        return (Node *)((CoerceToDomain *)expr)->arg;
    if (IsA(expr, ArrayCoerceExpr))
        return (Node *)((ArrayCoerceExpr *)expr)->arg;
    if (IsA(expr, FuncExpr) && (((FuncExpr *)expr)->funcformat == COERCE_EXPLICIT_CAST ||
                                ((FuncExpr *)expr)->funcformat == COERCE_IMPLICIT_CAST))
        return linitial(((FuncExpr *)expr)->args);
    return NULL;
}

/* A string shows how a value was spelled. Other casts, such as to integer, go by what it means. */
static Node *strip_casts_to_strings(Node *expr)
{
    for (Node *operand; (operand = cast_operand(expr)) != NULL; expr = operand) {
        Oid element = get_base_element_type(exprType(expr));

        if (TypeCategory(OidIsValid(element) ? element : exprType(expr)) != TYPCATEGORY_STRING)
            break;
    }
    return expr;
}

static bool ignores_differences(Oid collation)
{
    return OidIsValid(collation) && !get_collation_isdeterministic(collation);
}

static bool has_one_spelling(const TypeCacheEntry *type, int32 typmod, Oid collation)
{
    Oid input = type->btree_opintype;
    Oid equal_image = get_opfamily_proc(type->btree_opf, input, input, BTEQUALIMAGE_PROC);

    if (input == NUMERICOID)
        return typmod >= 0;

    /* Its casts drop the padding. */
    if (input == BPCHAROID)
        return !ignores_differences(collation);
    return OidIsValid(equal_image) &&
           DatumGetBool(OidFunctionCall1Coll(equal_image, collation, ObjectIdGetDatum(input)));
}

/* Whether part `i` of the partition key may tell apart values that this column takes as equal. */
static bool parts_equal_values(PartitionKey key, int i, const FormData_pg_attribute *column)
{
    int32 typmod = column->atttypmod;
    const TypeCacheEntry *type = lookup_type_cache(getBaseTypeAndTypmod(column->atttypid, &typmod),
                                                   TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
    Oid family = key->partopfamily[i];

    if (has_one_spelling(type, typmod, column->attcollation))
        return false;
    if (!op_in_opfamily(type->eq_opr, family))
        return true;

    /* The families for patterns have the usual equality, but order by bytes. */
    return ignores_differences(column->attcollation) &&
           (key->partcollation[i] != column->attcollation || family == TEXT_PATTERN_BTREE_FAM_OID ||
            family == BPCHAR_PATTERN_BTREE_FAM_OID);
}

/* What a function makes of equal values cannot be known, so only columns and casts are checked. */
static void check_equalities(Relation rel, Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    int expressions = 0;

    for (int i = 0; i < key->partnatts; i++) {
        AttrNumber number = key->partattrs[i];

        if (number == InvalidAttrNumber) {
            Node *operand = strip_casts_to_strings(list_nth(key->partexprs, expressions++));

            if (!IsA(operand, Var))
                continue;
            number = ((Var *)operand)->varattno;
        }

        const FormData_pg_attribute *column = TupleDescAttr(RelationGetDescr(parent), number - 1);

        if (parts_equal_values(key, i, column))
            ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                            errmsg("equal keys of table \"%s\" could reach different partitions",
                                   RelationGetRelationName(rel)),
                            errdetail("Table \"%s\" is partitioned by \"%s\" under another type, "
                                      "collation or operator class than the column's.",
                                      RelationGetRelationName(parent), NameStr(column->attname)),
                            errhint("Partition by the column as it is.")));
    }
}

static void check_partition_key(Relation rel, const TableOptions *options, Relation parent)
{
    check_columns(rel, options, parent);
    check_equalities(rel, parent);
}

void partition_rules_check_table(Relation rel, const TableOptions *options)
{
    ListCell *cell;

    if (options->merge_mode == MERGE_MODE_APPEND)
        return;
    if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        check_partition_key(rel, options, rel);
    if (!rel->rd_rel->relispartition)
        return;
    foreach (cell, get_partition_ancestors(RelationGetRelid(rel))) {
        Relation parent = relation_open(lfirst_oid(cell), AccessShareLock);

        check_partition_key(rel, options, parent);
        relation_close(parent, AccessShareLock);
    }
}
