/* Knows where each kind of plan node keeps its expressions. */
#include "postgres.h"

#include "compat.h"
#include "query/prune/plan_expressions.h"

static List *scan_expressions(Plan *plan)
{
    switch (nodeTag(plan)) {
    case T_IndexScan:
        return list_make2(((IndexScan *)plan)->indexqualorig,
                          ((IndexScan *)plan)->indexorderbyorig);
    case T_IndexOnlyScan:
        return list_make2(((IndexOnlyScan *)plan)->indexqual,
                          ((IndexOnlyScan *)plan)->indexorderby);
    case T_BitmapIndexScan:
        return ((BitmapIndexScan *)plan)->indexqualorig;
    case T_BitmapHeapScan:
        return ((BitmapHeapScan *)plan)->bitmapqualorig;
    case T_TidScan:
        return ((TidScan *)plan)->tidquals;
    case T_TidRangeScan:
        return ((TidRangeScan *)plan)->tidrangequals;
    case T_SampleScan:
        return list_make1(((SampleScan *)plan)->tablesample);
    case T_FunctionScan:
        return ((FunctionScan *)plan)->functions;
    case T_TableFuncScan:
        return list_make1(((TableFuncScan *)plan)->tablefunc);
    case T_ValuesScan:
        return ((ValuesScan *)plan)->values_lists;
    case T_ForeignScan:
        return list_make2(((ForeignScan *)plan)->fdw_exprs,
                          ((ForeignScan *)plan)->fdw_recheck_quals);
    case T_CustomScan:
        return list_make2(((CustomScan *)plan)->custom_exprs,
                          ((CustomScan *)plan)->custom_scan_tlist);
    default:
        return NIL;
    }
}

static List *modification_expressions(ModifyTable *plan)
{
    List *exprs = list_make5(plan->withCheckOptionLists, plan->returningLists, plan->onConflictSet,
                             plan->onConflictWhere, plan->mergeActionLists);

    return lappend(exprs, compat_merge_join_conditions(plan));
}

static List *further_expressions(Plan *plan)
{
    switch (nodeTag(plan)) {
    case T_Result:
        return list_make1(((Result *)plan)->resconstantqual);
    case T_NestLoop:
        return ((Join *)plan)->joinqual;
    case T_HashJoin:
        return list_make2(((Join *)plan)->joinqual, ((HashJoin *)plan)->hashclauses);
    case T_MergeJoin:
        return list_make2(((Join *)plan)->joinqual, ((MergeJoin *)plan)->mergeclauses);
    case T_Hash:
        return ((Hash *)plan)->hashkeys;
    case T_Memoize:
        return ((Memoize *)plan)->param_exprs;
    case T_WindowAgg:
        return list_make3(((WindowAgg *)plan)->startOffset, ((WindowAgg *)plan)->endOffset,
                          ((WindowAgg *)plan)->runCondition);
    case T_Limit:
        return list_make2(((Limit *)plan)->limitOffset, ((Limit *)plan)->limitCount);
    case T_ModifyTable:
        return modification_expressions((ModifyTable *)plan);
    default:
        return scan_expressions(plan);
    }
}

List *plan_expressions(Plan *plan)
{
    return list_make3(plan->targetlist, plan->qual, further_expressions(plan));
}
