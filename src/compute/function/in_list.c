/* IN and NOT IN: "= ANY" and "<> ALL" over an array that is the same in every row. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "codec/base/hashing.h"
#include "compute/expr/compare_info.h"
#include "compute/expr/number_vector.h"

/* Up to this many keys are each tested in a pass of their own. */
#define FEW_KEYS 5
#define MOST_TABLE_BYTES 65536
#define MEMBER_COST 3

/* Integers to look for. */
typedef struct KeySet {
    int count;
    int64 *keys;  /* ascending */
    uint8 *table; /* for each integer from the first key to the last, and then a zero */
    int64 *slots; /* or else a hash table, with the first key in its empty slots */
    int shift;
} KeySet;

typedef struct InList {
    ExprNode term;
    ExprNode *subject;
    ExprNode *array;
    CompareInfo comparison;
    bool negated;

    uint64 scan;
    Elements elements; /* without the NULLs; sorted, if by reference */
    bool has_null;
    KeySet *sets[DECIMAL_MAX_SCALE + 1]; /* by the subject's scale */
    bool beyond_decimals;                /* an element is no decimal */
} InList;

Elements in_list_elements(Datum array)
{
    ArrayType *flat = DatumGetArrayTypeP(array);
    Elements elements = {.type = ARR_ELEMTYPE(flat)};
    char alignment;

    get_typlenbyvalalign(elements.type, &elements.length, &elements.by_value, &alignment);
    deconstruct_array(flat, elements.type, elements.length, elements.by_value, alignment,
                      &elements.values, &elements.nulls, &elements.count);
    return elements;
}

static int compare_datums(const void *left, const void *right, void *comparison)
{
    Datum a = *(const Datum *)left;
    Datum b = *(const Datum *)right;
    const CompareInfo *how = comparison;

    if (how->kind == COMPARE_NUMERIC)
        return DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
    return bytes_compare(compare_info_bytes(how, a), compare_info_bytes(how, b));
}

static int compare_keys(const void *left, const void *right)
{
    int64 a = *(const int64 *)left;
    int64 b = *(const int64 *)right;

    return (a > b) - (a < b);
}

static void read_array(InList *member)
{
    Elements *elements = &member->elements;
    int kept = 0;

    *elements = in_list_elements(member->array->vector.values[0]);
    for (int i = 0; i < elements->count; i++)
        if (!elements->nulls[i])
            elements->values[kept++] = elements->values[i];
    member->has_null = kept < elements->count;
    elements->count = kept;
    if (!elements->by_value)
        qsort_interruptible(elements->values, kept, sizeof(Datum), compare_datums,
                            &member->comparison);
    memset(member->sets, 0, sizeof(member->sets));
    member->beyond_decimals = false;
}

static inline uint64 first_slot(const KeySet *set, int64 key)
{
    return ((uint64)key * HASH_MULTIPLIER) >> set->shift;
}

/* The slot that has the key, or an empty one. */
static inline int64 *find_slot(const KeySet *set, int64 key)
{
    uint64 slot = first_slot(set, key);

    while (set->slots[slot] != set->keys[0] && set->slots[slot] != key)
        slot = (slot + 1) & (PG_UINT64_MAX >> set->shift);
    return &set->slots[slot];
}

static void index_keys(KeySet *set)
{
    uint64 span = (uint64)set->keys[set->count - 1] - (uint64)set->keys[0];
    int bits = (int)pg_ceil_log2_32(set->count) + (set->count < 1024 ? 4 : 1);

    if (span < MOST_TABLE_BYTES) {
        set->table = palloc0(span + 2);
        for (int i = 0; i < set->count; i++)
            set->table[set->keys[i] - set->keys[0]] = 1;
        return;
    }
    set->shift = 64 - bits;
    set->slots = palloc_extended(sizeof(int64) << bits, MCXT_ALLOC_HUGE);
    for (size_t i = 0; i < (size_t)1 << bits; i++)
        set->slots[i] = set->keys[0];
    for (int i = 1; i < set->count; i++)
        *find_slot(set, set->keys[i]) = set->keys[i];
}

/* False if no subject at this scale can equal the element. */
static bool element_key(InList *member, Datum element, int scale, int64 *key)
{
    int own_scale;

    if (member->comparison.kind != COMPARE_NUMERIC) {
        *key = member->comparison.kind == COMPARE_FLOAT
                   ? float_order_key(element, member->elements.length)
                   : (int64)element;
        return true;
    }
    if (!numeric_to_decimal(DirectFunctionCall1(numeric_trim_scale, element), key, &own_scale)) {
        member->beyond_decimals = true;
        return false;
    }
    return own_scale <= scale &&
           !__builtin_mul_overflow(*key, number_power(scale - own_scale), key);
}

static KeySet *make_set(InList *member, int scale)
{
    KeySet *set = palloc0(sizeof(KeySet));

    set->keys = palloc(member->elements.count * sizeof(int64));
    for (int i = 0; i < member->elements.count; i++) {
        CHECK_FOR_INTERRUPTS();
        set->count +=
            element_key(member, member->elements.values[i], scale, &set->keys[set->count]);
    }
    qsort(set->keys, set->count, sizeof(int64), compare_keys);
    if (set->count > FEW_KEYS)
        index_keys(set);
    return set;
}

/* How many keys are below this one. */
static int count_below(const KeySet *set, int128 key)
{
    int low = 0;
    int high = set->count;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (set->keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void look_up(KeySet set, const int64 *values, Rows *rows, RowMask *yes)
{
    uint64 first = set.keys[0];
    uint64 outside = (uint64)set.keys[set.count - 1] - first + 1;
    uint8 found[VECTOR_ROWS] = {0};

    if (set.table && rows_dense(rows)) {
        for (int row = 0, end = rows->end; row < end; row++)
            found[row] = set.table[Min((uint64)values[row] - first, outside)];
    } else {
        foreach_row (row, rows, NULL)
            found[row] = set.table ? set.table[Min((uint64)values[row] - first, outside)]
                                   : *find_slot(&set, values[row]) == values[row] ||
                                         (uint64)values[row] == first;
    }
    mask_of_bytes(found, 1, rows->end, yes);
}

static bool find_integers(InList *member, Rows *rows, RowMask *yes)
{
    ExprNode *subject = member->subject;
    int scale = subject->by_value ? 0 : subject->vector.scale;
    int64 room[VECTOR_ROWS];
    const int64 *values;
    const KeySet *set;
    int first = 0;
    int end;

    if (!member->sets[scale])
        member->sets[scale] = make_set(member, scale);
    if (member->beyond_decimals)
        return false;
    set = member->sets[scale];
    end = set->count;
    if (member->comparison.kind == COMPARE_FLOAT)
        values = expr_node_float_keys(subject, rows, room);
    else {
        values = expr_node_spread(subject, rows);
        if (subject->vector.bounded) {
            first = count_below(set, subject->vector.low);
            end = count_below(set, (int128)subject->vector.high + 1);
        }
    }
    if (end - first > FEW_KEYS) {
        look_up(*set, values, rows, yes);
        return true;
    }
    for (int i = first; i < end; i++) {
        RowMask equal;

        mask_of_range(values, set->keys[i], set->keys[i], rows, &equal);
        mask_unite(yes, &equal);
    }
    return true;
}

static void find_datums(InList *member, Rows *rows, RowMask *yes)
{
    foreach_row (row, rows, member->subject->vector.nulls) {
        DecimalBuffer buffer;
        Datum value = expr_node_datum(member->subject, row, &buffer);

        mask_put(yes, row,
                 bsearch_arg(&value, member->elements.values, member->elements.count, sizeof(Datum),
                             compare_datums, &member->comparison) != NULL);
    }
}

static void find_members(InList *member, Rows *rows, RowMask *yes)
{
    ExprNode *subject = member->subject;

    if (expr_node_is_null(subject))
        return;
    if ((subject->by_value ||
         (member->comparison.kind == COMPARE_NUMERIC && expr_node_make_decimal(subject, rows))) &&
        find_integers(member, rows, yes))
        return;
    MemoryContextSwitchTo(program_vector_memory(member->term.program));
    find_datums(member, rows, yes);
}

static void member_test(ExprNode *term, Rows *rows, Truth *truth)
{
    InList *member = (InList *)term;
    bool unknown_if_absent = true;

    expr_node_evaluate(member->subject, rows);
    expr_node_evaluate(member->array, rows);
    mask_fill(&truth->yes, false);
    if (!expr_node_is_null(member->array)) {
        MemoryContext caller = MemoryContextSwitchTo(program_scan_memory(term->program));

        if (program_outdates(term->program, &member->scan))
            read_array(member);
        find_members(member, rows, &truth->yes);
        MemoryContextSwitchTo(caller);

        /* Nothing is in an empty array, not even NULL. */
        truth_finish(truth, member->elements.count > 0 ? member->subject->vector.nulls : NULL,
                     rows);
        unknown_if_absent = member->has_null;
    }
    if (unknown_if_absent) {
        truth->unknown = *rows_mask(rows);
        mask_subtract(&truth->unknown, &truth->yes);
    }
    if (member->negated)
        truth_negate(truth, rows);
}

ExprNode *in_list_term(Program *program, ScalarArrayOpExpr *expr)
{
    CompareInfo comparison;
    InList *member;

    if (!compare_info_describe(expr->opno, expr->inputcollid, &comparison) ||
        comparison.strategy != (expr->useOr ? BTEqualStrategyNumber : NOT_EQUAL_STRATEGY) ||
        comparison.kind == COMPARE_FUNCTION || OidIsValid(comparison.collation) ||
        compile_find_vars(lsecond(expr->args)) != NIL)
        return NULL;
    member = expr_node_create(program, sizeof(InList), BOOLOID);
    member->term.test = member_test;
    member->subject = compile_expr(program, linitial(expr->args));
    member->array = compile_expr(program, lsecond(expr->args));
    member->comparison = comparison;
    member->negated = !expr->useOr;
    program->cost += MEMBER_COST;
    return &member->term;
}
