/* The partition keys that a merge mode allows. */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/relation.h"
#include "catalog/partition.h"
#include "optimizer/optimizer.h"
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

static Node *strip_casts(Node *expr)
{
    while (IsA(expr, RelabelType) || IsA(expr, CoerceViaIO))
        expr = (Node *)(IsA(expr, RelabelType) ? ((RelabelType *)expr)->arg
                                               : ((CoerceViaIO *)expr)->arg);
    return expr;
}

/* Whether part `i` of the partition key can tell apart values that this column takes as equal. */
static bool parts_equal_values(PartitionKey key, int i, const FormData_pg_attribute *column)
{
    int32 typmod = column->atttypmod;
    Oid base = getBaseTypeAndTypmod(column->atttypid, &typmod);
    const TypeCacheEntry *type =
        lookup_type_cache(base, TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
    Oid equal_image = get_opfamily_proc(type->btree_opf, type->btree_opintype, type->btree_opintype,
                                        BTEQUALIMAGE_PROC);

    if ((base == NUMERICOID && typmod >= 0) ||
        (OidIsValid(equal_image) &&
         DatumGetBool(OidFunctionCall1Coll(equal_image, column->attcollation,
                                           ObjectIdGetDatum(type->btree_opintype)))))
        return false;
    if (!op_in_opfamily(type->eq_opr, key->partopfamily[i]))
        return true;
    return OidIsValid(column->attcollation) && key->partcollation[i] != column->attcollation &&
           !get_collation_isdeterministic(column->attcollation);
}

/* What a function makes of equal values cannot be known, so only columns and casts are checked. */
static void check_equalities(Relation rel, Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    int expressions = 0;

    for (int i = 0; i < key->partnatts; i++) {
        AttrNumber number = key->partattrs[i];

        if (number == InvalidAttrNumber) {
            Node *operand = strip_casts(list_nth(key->partexprs, expressions++));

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
