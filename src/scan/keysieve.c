/*
 * A qual may run before resolution only if it treats all the rows of a key alike, and can neither
 * fail nor leak on one that does not show. That leaves NULL tests of the key's columns, and
 * comparisons of them, in the key's own order, with values that are the same for every row.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "scan/settings.h"
#include "scan/keysieve.h"
#include "vector/filter.h"

typedef struct ScanSieve {
    KeySieve sieve;
    PlanState *parent;
    MemoryContext context;
    List *quals;
    ZoneView *view;
    Pruner *pruner;
    VectorFilter *filter;
    Reader *reader; /* that the filter is reading */
} ScanSieve;

static const ZoneColumn *key_column(const MergeRule *rule, Node *node)
{
    node = (Node *)expr_strip_relabels((Expr *)node);
    for (int k = 0; k < rule->order.count && IsA(node, Var); k++)
        if (rule->key[k] == ((Var *)node)->varattno)
            return &rule->order.columns[k];
    return NULL;
}

static bool compares_key(const MergeRule *rule, Oid operator, Oid collation, Node *key, Node *value)
{
    const ZoneColumn *column = key_column(rule, key);

    return column != NULL && !contain_var_clause(value) &&
           (!OidIsValid(collation) || collation == column->collation) &&
           op_in_opfamily(operator,
                          lookup_type_cache(column->type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the qual, which core has walked already */
static bool tests_key_only(const MergeRule *rule, Node *qual)
{
    ListCell *cell;

    if (IsA(qual, BoolExpr)) {
        foreach (cell, ((BoolExpr *)qual)->args)
            if (!tests_key_only(rule, lfirst(cell)))
                return false;
        return true;
    }
    if (IsA(qual, NullTest))
        return key_column(rule, (Node *)((NullTest *)qual)->arg) != NULL;
    if (IsA(qual, ScalarArrayOpExpr)) {
        const ScalarArrayOpExpr *any = (ScalarArrayOpExpr *)qual;

        return compares_key(rule, any->opno, any->inputcollid, linitial(any->args),
                            lsecond(any->args));
    }
    if (!IsA(qual, OpExpr) || list_length(((OpExpr *)qual)->args) != 2)
        return false;

    const OpExpr *op = (OpExpr *)qual;

    return compares_key(rule, op->opno, op->inputcollid, linitial(op->args), lsecond(op->args)) ||
           compares_key(rule, op->opno, op->inputcollid, lsecond(op->args), linitial(op->args));
}

static uint64 sieve_vectors(KeySieve *sieve, const Entry *entry)
{
    ScanSieve *self = (ScanSieve *)sieve;
    QualSet proven = 0;
    QualSet proven_in_vector[SEGMENT_MAX_VECTORS];
    uint64 vectors = PG_UINT64_MAX;

    if (pruner_active(self->pruner))
        vectors = pruner_admit_segment(self->pruner, entry, &proven)
                      ? pruner_test_vectors(self->pruner, proven, proven_in_vector)
                      : 0;
    zoneview_close(self->view);
    return vectors;
}

static const Vector *input_column(void *arg, const Var *var, const Selection *needed)
{
    return reader_column(((ScanSieve *)arg)->reader, var->varattno, needed);
}

static Selection sieve_rows(KeySieve *sieve, Reader *reader, const Selection *rows)
{
    ScanSieve *self = (ScanSieve *)sieve;

    if (self->filter == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(self->context);

        self->filter = vector_filter_compile(self->quals, self->parent,
                                             &(VectorInput){.column = input_column, .arg = self});
        MemoryContextSwitchTo(caller);
    }
    self->reader = reader;
    return vector_filter_apply(self->filter, rows, NULL);
}

KeySieve *keysieve_create(ScanState *parent, List *quals, OperandBinder binder, void *arg)
{
    List *usable = NIL;
    MergeRule rule;
    ListCell *cell;

    if (!scan_pruning_enabled || !mode_rule(parent->ss_currentRelation, &rule))
        return NULL;
    foreach (cell, quals)
        if (tests_key_only(&rule, lfirst(cell)))
            usable = lappend(usable, lfirst(cell));
    if (usable == NIL)
        return NULL;

    ScanSieve *self = palloc(sizeof(ScanSieve));

    *self = (ScanSieve){.sieve = {sieve_vectors, sieve_rows},
                        .parent = &parent->ps,
                        .context = CurrentMemoryContext,
                        .quals = usable,
                        .view = zoneview_create(parent->ss_currentRelation)};
    self->pruner = pruner_create(self->view, usable, 0, binder, arg);
    return &self->sieve;
}

bool keysieve_rescan(KeySieve *sieve)
{
    ScanSieve *self = (ScanSieve *)sieve;

    pruner_rescan(self->pruner);
    if (self->filter != NULL)
        vector_filter_rescan(self->filter);
    return !bms_is_empty(pull_paramids((Expr *)self->quals));
}
