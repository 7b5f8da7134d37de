/* Finds out whether a query may see all that a table's zone maps cover: see row_security.h. */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "query/prune/row_security.h"

/* The table that the query names, whose policies and privileges hold for its children too. */
static RangeTblEntry *named_table(PlannerInfo *root, const RelOptInfo *rel)
{
    Index relid = rel->relid;

    while (root->append_rel_array != NULL && root->append_rel_array[relid] != NULL &&
           OidIsValid(root->append_rel_array[relid]->parent_reloid))
        relid = root->append_rel_array[relid]->parent_relid;
    return planner_rt_fetch(relid, root);
}

bool row_security_hides_rows(PlannerInfo *root, const RelOptInfo *rel)
{
    ListCell *cell;

    /* A subquery that is being planned cannot tell which entry of its parent it is. */
    for (const PlannerInfo *outer = root->parent_root; outer != NULL; outer = outer->parent_root)
        foreach (cell, outer->parse->rtable)
            if (lfirst_node(RangeTblEntry, cell)->security_barrier)
                return true;
    return named_table(root, rel)->securityQuals != NIL;
}

bool row_security_hides_columns(PlannerInfo *root, const RelOptInfo *rel, List *quals)
{
    Oid role = OidIsValid(rel->userid) ? rel->userid : GetUserId();
    Oid table = named_table(root, rel)->relid;
    ListCell *cell;

    if (pg_class_aclcheck(table, role, ACL_SELECT) == ACLCHECK_OK)
        return false;
    foreach (cell, pull_var_clause((Node *)quals, 0)) {
        const Var *var = lfirst(cell);

        if (var->varno != (int)rel->relid)
            continue;

        char *name = get_attname(planner_rt_fetch(rel->relid, root)->relid, var->varattno, false);

        if (pg_attribute_aclcheck(table, get_attnum(table, name), role, ACL_SELECT) != ACLCHECK_OK)
            return true;
    }
    return false;
}
