/* Every statement pays for this, so it takes one walk, and one cache lookup for each table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/syscache.h"

#include "compat.h"
#include "compute/vector/fixed_decimal.h"
#include "compute/vector/type_info.h"
#include "query/planner/citus_planner.h"
#include "query/planner/query_survey.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/citus_catalog.h"
#include "table/parquet/foreign_table.h"

#define MANY_ROWS 10000

static void survey_table(QuerySurvey *survey, const RangeTblEntry *entry)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(entry->relid));

    if (!HeapTupleIsValid(tuple))
        return;

    Form_pg_class table = (Form_pg_class)GETSTRUCT(tuple);
    bool is_foreign = table->relkind == RELKIND_FOREIGN_TABLE;
    bool is_parquet = is_foreign && relid_is_parquet(entry->relid);

    /* Its scan has no order of its own. */
    survey->has_work |= is_parquet && survey->has_sort;
    survey->names_our_table |= is_parquet;
    survey->has_unseen_tables |= entry->inh && table->relhassubclass;
    survey->has_other_paths |= table->relhasindex || (is_foreign && !is_parquet);
    survey->names_our_table |=
        table->relam >= FirstNormalObjectId && relid_is_append_delta(entry->relid);
    ReleaseSysCache(tuple);
    if (citus_manages(entry->relid)) {
        survey->names_shell = true;
        survey->names_our_shell |= citus_manages_ours(entry->relid);
    }
}

static bool is_written_in_sql(const FuncExpr *call)
{
    if (call->funcid < FirstNormalObjectId)
        return false;

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    bool is_sql =
        HeapTupleIsValid(tuple) && ((Form_pg_proc)GETSTRUCT(tuple))->prolang == SQLlanguageId;

    if (HeapTupleIsValid(tuple))
        ReleaseSysCache(tuple);
    return is_sql;
}

static bool may_be_inlined(const RangeTblEntry *entry)
{
    const FuncExpr *call = (FuncExpr *)linitial_node(RangeTblFunction, entry->functions)->funcexpr;

    return IsA(call, FuncExpr) && call->funcretset && is_written_in_sql(call);
}

static bool may_pass_on_records(const FuncExpr *call)
{
    ListCell *cell;

    if (!IsA(call, FuncExpr) || is_written_in_sql(call))
        return true;
    foreach (cell, call->args) {
        if (exprType(lfirst(cell)) == RECORDOID || exprType(lfirst(cell)) == RECORDARRAYOID)
            return true;
    }
    return false;
}

/*
 * Keys and sorted rows hold a numeric(p, s) as an integer. But core compares a ready-made record
 * with a column definition list by types alone, so its numerics may have any scale.
 */
static bool has_unchecked_scale(const RangeTblFunction *function)
{
    ListCell *type;
    ListCell *typmod;

    forboth (type, function->funccoltypes, typmod, function->funccoltypmods) {
        if (fixed_decimal_scale(lfirst_oid(type), lfirst_int(typmod)) >= 0)
            return may_pass_on_records((FuncExpr *)function->funcexpr);
    }
    return false;
}

static bool is_large(Node *count)
{
    const Const *constant = count ? (Const *)strip_implicit_coercions(count) : NULL;

    return constant && IsA(constant, Const) && !constant->constisnull &&
           type_is_integer(constant->consttype) && (int64)constant->constvalue > MANY_ROWS;
}

static bool combines_rows(const Node *node)
{
    const SetOperationStmt *operation = (const SetOperationStmt *)node;

    check_stack_depth();
    return node && IsA(node, SetOperationStmt) &&
           (operation->op != SETOP_UNION || !operation->all || combines_rows(operation->larg) ||
            combines_rows(operation->rarg));
}

/* The first rows of a plain scan are found by the scan itself. */
static bool sorts_many_rows(const Query *query)
{
    return query->sortClause != NIL &&
           (!query->limitCount || is_large(query->limitCount) || is_large(query->limitOffset));
}

static bool survey_node(Node *node, void *arg)
{
    QuerySurvey *survey = arg;

    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_Query: {
        Query *query = (Query *)node;

        survey->has_work |= query->hasAggs || query->groupClause != NIL ||
                            query->groupingSets != NIL || query->distinctClause != NIL ||
                            query->hasWindowFuncs || combines_rows(query->setOperations) ||
                            sorts_many_rows(query) || query->commandType == CMD_MERGE ||
                            list_length(query->jointree->fromlist) > 1;
        survey->has_sort |= query->sortClause != NIL;
        if (query->rowMarks != NIL)
            survey->refusal = ROW_REASON_STATEMENT;
        return query_tree_walker(query, survey_node, arg,
                                 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
    }
    case T_RangeTblEntry: {
        const RangeTblEntry *entry = (RangeTblEntry *)node;

        if (entry->rtekind == RTE_RELATION)
            survey_table(survey, entry);
        if (citus_planner_is_intermediate_result(entry))
            survey->names_our_table |= OidIsValid(am_identity_access_method());
        if (entry->rtekind == RTE_FUNCTION && may_be_inlined(entry))
            survey->has_work = survey->has_unseen_tables = true;
        return false;
    }
    case T_RangeTblFunction:
        if (has_unchecked_scale((RangeTblFunction *)node))
            survey->refusal = ROW_REASON_UNCHECKED_SCALE;
        return expression_tree_walker(node, survey_node, arg);
    case T_SubLink:
        if (((SubLink *)node)->subLinkType == MULTIEXPR_SUBLINK)
            survey->refusal = ROW_REASON_STATEMENT;
        /* fall through */
    case T_JoinExpr:
        survey->has_work = true;
        /* fall through */
    default:
        return expression_tree_walker(node, survey_node, arg);
    }
}

QuerySurvey query_survey(Query *query)
{
    QuerySurvey survey = {0};

    survey_node((Node *)query, &survey);
    return survey;
}
