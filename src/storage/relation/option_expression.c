/* Parses, checks and prints the expressions of options: see option_expression.h. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid_d.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "compute/analysis/expr_tree.h"
#include "compute/vector/type_stamp.h"
#include "storage/relation/fixed_settings.h"
#include "storage/relation/option_expression.h"
#include "storage/relation/run_as_owner.h"

static Node *resolve_column(ParseState *state, ColumnRef *reference)
{
    TupleDesc desc = state->p_ref_hook_state;
    Node *name = linitial(reference->fields);

    for (int i = 0; i < desc->natts && list_length(reference->fields) == 1; i++) {
        Form_pg_attribute column = TupleDescAttr(desc, i);

        if (IsA(name, String) && !column->attisdropped &&
            namestrcmp(&column->attname, strVal(name)) == 0)
            return (Node *)makeVar(1, column->attnum, column->atttypid, column->atttypmod,
                                   column->attcollation, 0);
    }
    return NULL;
}

static Expr *analyze(Node *raw, TupleDesc desc)
{
    ParseState *state = make_parsestate(NULL);

    state->p_pre_columnref_hook = resolve_column;
    state->p_ref_hook_state = desc;

    Node *expr = transformExpr(state, raw, EXPR_KIND_INDEX_EXPRESSION);

    assign_expr_collations(state, expr);
    free_parsestate(state);
    fix_opfuncids(expr);
    return (Expr *)expr;
}

static void add_object(List **objects, Oid catalog, Oid object)
{
    if (object < FirstNormalObjectId)
        return;

    ObjectAddress *address = palloc(sizeof(ObjectAddress));

    ObjectAddressSet(*address, catalog, object);
    *objects = lappend(*objects, address);
}

static bool add_function(Oid function, void *objects)
{
    add_object(objects, ProcedureRelationId, function);
    return false;
}

static bool find_objects(Node *node, void *objects)
{
    if (node == NULL)
        return false;
    if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
        add_object(objects, OperatorRelationId, ((OpExpr *)node)->opno);
    else if (IsA(node, ScalarArrayOpExpr))
        add_object(objects, OperatorRelationId, ((ScalarArrayOpExpr *)node)->opno);
    check_functions_in_node(node, add_function, objects);
    return expression_tree_walker(node, find_objects, objects);
}

List *option_expression_objects(Expr *expr)
{
    List *objects = NIL;

    find_objects((Node *)expr, &objects);
    return objects;
}

static uint64 add_text(uint64 digest, const char *text)
{
    return hash_bytes_extended((const unsigned char *)text, (int)strlen(text), digest);
}

static uint64 add_code(uint64 digest, Oid function)
{
    static const AttrNumber parts[] = {Anum_pg_proc_prosrc, Anum_pg_proc_prosqlbody,
                                       Anum_pg_proc_proargdefaults, Anum_pg_proc_probin};
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for function %u", function);
    for (size_t i = 0; i < lengthof(parts); i++) {
        bool is_null;
        Datum code = SysCacheGetAttr(PROCOID, row, parts[i], &is_null);

        digest = is_null ? digest : add_text(digest, TextDatumGetCString(code));
    }
    if (((Form_pg_proc)GETSTRUCT(row))->proisstrict)
        digest = add_text(digest, "strict");

    bool has_no_settings;
    Datum settings = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_proconfig, &has_no_settings);

    if (!has_no_settings)
        digest = add_text(digest, OidOutputFunctionCall(F_ARRAY_OUT, settings));
    ReleaseSysCache(row);
    return digest;
}

/* The relations of the composite types that have gone into a digest. */
static List *watched_types;

bool option_expression_watches(Oid relid)
{
    return list_member_oid(watched_types, relid);
}

/* A composite type gains and loses fields with no rewrite of the columns that hold it. */
/* NOLINTNEXTLINE(misc-no-recursion): it checks the stack */
static uint64 add_fields(uint64 digest, Oid type)
{
    check_stack_depth();
    type = getBaseType(type);
    if (OidIsValid(get_element_type(type)))
        return add_fields(digest, get_element_type(type));
    if (type_is_multirange(type))
        return add_fields(digest, get_multirange_range(type));
    if (type_is_range(type))
        return add_fields(digest, get_range_subtype(type));

    Oid relid = get_typ_typrelid(type);

    if (!OidIsValid(relid))
        return digest;

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    watched_types = list_append_unique_oid(watched_types, relid);
    MemoryContextSwitchTo(caller);

    TupleDesc fields = lookup_rowtype_tupdesc_copy(type, -1);

    for (int i = 0; i < fields->natts; i++) {
        const FormData_pg_attribute *field = TupleDescAttr(fields, i);

        digest = add_text(digest, NameStr(field->attname));
        digest = field->attisdropped ? digest : add_fields(digest, field->atttypid);
    }
    return digest;
}

/* Types and collations that sort alike share a stamp, and yet a function may tell them apart. */
static uint64 add_column(uint64 digest, const Var *var)
{
    digest = add_text(digest, psprintf("%u", type_order_stamp(var->vartype, var->varcollid)));
    digest = add_fields(digest, var->vartype);
    if (lookup_type_cache(var->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opintype != var->vartype)
        digest = add_text(digest, psprintf("%u", var->vartype));
    return OidIsValid(var->varcollid) ? add_text(digest, generate_collation_name(var->varcollid))
                                      : digest;
}

/* A column becomes a parameter of its number, which prints without its name. */
static Node *without_names(Node *node, void *digest)
{
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, without_names, digest);

    const Var *var = (Var *)node;
    Param *param = makeNode(Param);

    *(uint64 *)digest = add_column(*(uint64 *)digest, var);
    param->paramkind = PARAM_EXTERN;
    param->paramid = var->varattno;
    param->paramtype = var->vartype;
    param->paramtypmod = var->vartypmod;
    return (Node *)param;
}

static uint64 digest_of(Expr *expr)
{
    uint64 digest = 0;
    Node *nameless = without_names((Node *)expr, &digest);
    ListCell *cell;

    digest = add_text(digest, deparse_expression(nameless, NIL, false, false));
    foreach (cell, option_expression_objects(expr)) {
        const ObjectAddress *object = lfirst(cell);

        if (object->classId == ProcedureRelationId)
            digest = add_code(digest, object->objectId);
    }
    return digest != 0 ? digest : 1;
}

static void refuse(const char *what)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("an expression in a table's option cannot name %s", what),
                    errhint("Put that part of it in an immutable function.")));
}

/* Object identifier types are numbers whose input looks a name up. */
static bool names_object(const Const *constant)
{
    Oid type = get_element_type(constant->consttype);
    bool is_preferred;
    char category;
    Oid input;
    Oid parameter;

    type = OidIsValid(type) ? type : constant->consttype;
    get_type_category_preferred(type, &category, &is_preferred);
    getTypeInputInfo(type, &input, &parameter);
    return category == TYPCATEGORY_NUMERIC && func_volatile(input) != PROVOLATILE_IMMUTABLE;
}

static bool check_names(Node *node, void *unused)
{
    if (node == NULL || IsA(node, Var))
        return false;

    bool is_call = IsA(node, OpExpr) ||
                   (IsA(node, FuncExpr) && ((FuncExpr *)node)->funcformat == COERCE_EXPLICIT_CALL);

    if (IsA(node, FieldSelect) || IsA(node, RowExpr) || IsA(node, RowCompareExpr))
        refuse("a row or a field of one");
    if (IsA(node, CollateExpr) && ((CollateExpr *)node)->collOid >= FirstNormalObjectId)
        refuse("a user-defined collation");
    if (IsA(node, Const) && names_object((Const *)node))
        refuse(psprintf("a constant of type %s", format_type_be(exprType(node))));
    if (!is_call && !IsA(node, List) && !IsA(node, CaseWhen) &&
        (exprType(node) >= FirstNormalObjectId ||
         (IsA(node, FuncExpr) && ((FuncExpr *)node)->funcid >= FirstNormalObjectId)))
        refuse("a user-defined type or cast");
    return expression_tree_walker(node, check_names, unused);
}

static bool find_unknown_name(Node *node, void *unused)
{
    if (node != NULL && IsA(node, FuncCall) && list_length(((FuncCall *)node)->funcname) > 1) {
        const FuncCall *call = (FuncCall *)node;
        FuncCandidateList match = FuncnameGetCandidates(call->funcname, list_length(call->args),
                                                        NIL, true, true, false, true);

        /* One without an OID stands for several that no call can tell apart. */
        while (match != NULL && match->next != NULL && OidIsValid(match->oid))
            match = match->next;
        if (match == NULL || !OidIsValid(match->oid))
            return true;
    }
    if (node != NULL && IsA(node, A_Expr) && list_length(((A_Expr *)node)->name) > 1 &&
        OpernameGetCandidates(((A_Expr *)node)->name, '\0', true) == NULL)
        return true;
    return raw_expression_tree_walker(node, find_unknown_name, unused);
}

bool option_expression_is_dormant(const OptionItem *item)
{
    return find_unknown_name(option_item_parse(item), NULL);
}

static bool blank_strings(Node *node, void *unused)
{
    if (node != NULL && IsA(node, A_Const) && IsA(&((A_Const *)node)->val, String))
        ((A_Const *)node)->isnull = true;
    return raw_expression_tree_walker(node, blank_strings, unused);
}

/*
 * Analysis runs a user's code only to read a literal of a user's type, which may hold a domain.
 * NULLs get the same types as strings do and are not read, so a trial with them finds any such.
 */
static Expr *analyze_untrusted(const OptionItem *item, TupleDesc desc)
{
    Node *trial = option_item_parse(item);

    blank_strings(trial, NULL);
    check_names((Node *)analyze(trial, desc), NULL);
    return analyze(option_item_parse(item), desc);
}

/*
 * Like an index's, the expression must work for roles that cannot use its functions' schemas, as
 * the owner may not during a restore. So names are looked up as a role that can use every schema.
 */
OptionExpression *option_expression_read(const OptionItem *item, TupleDesc desc)
{
    OptionExpression *expression = NULL;
    int level = fixed_settings_begin(CATALOG_SEARCH_PATH);
    int security;
    Oid user;

    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(ROLE_PG_READ_ALL_DATA,
                           security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);

    Expr *expr = option_expression_is_dormant(item) ? NULL : analyze_untrusted(item, desc);

    SetUserIdAndSecContext(user, security);
    if (expr != NULL) {
        expression = palloc(sizeof(OptionExpression));
        *expression = (OptionExpression){.expr = expr,
                                         .type = exprType((Node *)expr),
                                         .collation = exprCollation((Node *)expr),
                                         .text = pstrdup(item->text),
                                         .digest = digest_of(expr)};
    }
    AtEOXact_GUC(false, level);
    return expression;
}

char *option_expression_text(Expr *expr, Relation rel)
{
    char *text = fixed_settings_deparse((Node *)expr, rel);

    return IsA(expr, OpExpr) ? text : psprintf("(%s)", text);
}

/* Default arguments count too. Simplifying fills those in, and may run the owner's functions. */
static bool is_immutable(Expr *expr, TupleDesc desc)
{
    Relation rel = RelationIdGetRelation(TupleDescAttr(desc, 0)->attrelid);
    Caller caller = run_as_owner_enter(rel);
    bool is_mutable = contain_mutable_functions((Node *)expression_planner(expr));

    run_as_owner_leave(caller);
    RelationClose(rel);
    return !is_mutable;
}

/* If not, whoever may create in its schema could add a closer match, to be run as the owner. */
static bool has_exact_signature(Oid function)
{
    Oid *types;
    int count;

    get_func_signature(function, &types, &count);
    for (int i = 0; i < count; i++)
        if (get_typtype(types[i]) == TYPTYPE_PSEUDO)
            return false;
    return !OidIsValid(get_func_variadictype(function));
}

void option_expression_check(Expr *expr, TupleDesc desc)
{
    ListCell *cell;

    if (IsA(expr, RowExpr))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("an expression in a table's option cannot name a row"),
                        errhint("Write a list of columns without parentheses, as in 'a, b'.")));
    check_names((Node *)expr, NULL);
    foreach (cell, option_expression_objects(expr)) {
        const ObjectAddress *object = lfirst(cell);

        /* Whoever drops it then finds the option. */
        LockDatabaseObject(object->classId, object->objectId, 0, AccessShareLock);
        if (object->classId == ProcedureRelationId &&
            isAnyTempNamespace(get_func_namespace(object->objectId)))
            refuse("a temporary function");
        if (object->classId == ProcedureRelationId && !has_exact_signature(object->objectId))
            refuse("a user-defined function that is polymorphic or variadic");
    }
    if (expr_find_vars(expr) == NIL)
        ereport(ERROR, (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                        errmsg("an expression in a table's option must read a column")));
    if (!is_immutable(expr, desc))
        ereport(
            ERROR,
            (errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
             errmsg("functions in an expression of a table's option must be marked IMMUTABLE")));
    if (type_is_collatable(exprType((Node *)expr)) && !OidIsValid(exprCollation((Node *)expr)))
        ereport(ERROR, (errcode(ERRCODE_INDETERMINATE_COLLATION),
                        errmsg("could not determine the collation of an expression in an option"),
                        errhint("Use the COLLATE clause.")));
}

void option_expression_settle(OptionItem *item, Relation rel)
{
    Expr *expr = analyze(option_item_parse(item), RelationGetDescr(rel));

    option_expression_check(expr, RelationGetDescr(rel));
    item->is_expression = !IsA(expr, Var);
    item->text = item->is_expression
                     ? option_expression_text(expr, rel)
                     : get_attname(RelationGetRelid(rel), ((Var *)expr)->varattno, false);
}
