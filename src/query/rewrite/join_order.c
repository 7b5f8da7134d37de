/*
 * A few leaves get the cheapest bushy tree without cross products, by dynamic programming over
 * their subsets. More leaves, or ones that are not all connected, are paired greedily.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"

#include "query/logical/columns.h"
#include "query/logical/dependencies.h"
#include "query/logical/estimate.h"
#include "query/logical/join_clause.h"
#include "query/logical/selectivity.h"
#include "query/rewrite/join_graph.h"
#include "query/rewrite/join_order.h"
#include "query/rewrite/two_step_agg.h"

#define EXHAUSTIVE_LEAVES 12
#define ROWS_READ_PER_MATCH 2

/* A way to join a set of leaves. */
typedef struct JoinTree {
    LeafSet leaves;
    const struct JoinTree *left; /* NULL for a leaf; likewise the next */
    const struct JoinTree *right;
    bool builds_left;
    bool is_connected; /* by a qual */
    double join_rows;  /* before any filter above the join */
    double rows;
    int long_columns;
    Cost own_cost;
    Cost cost;
} JoinTree;

/* The quals of a dependent leaf. */
typedef struct LeafQuals {
    List *keys;
    List *others;
    double selectivity;
} LeafQuals;

typedef struct Ordering {
    const JoinGraph *graph;
    const Translation *translation;
    JoinTree leaves[GRAPH_MAX_LEAVES];
    LeafQuals dependent[GRAPH_MAX_LEAVES];
    LeafSet dependents;
} Ordering;

static inline int leaf_of(const JoinTree *tree)
{
    return pg_rightmost_one_pos64(tree->leaves);
}

static inline bool is_dependent(const Ordering *ordering, const JoinTree *tree)
{
    return !tree->left && tree->leaves & ordering->dependents;
}

/* Whether a qual is tested at the join of two trees. A dependent leaf tests none by itself. */
static bool applies_at(const Ordering *ordering, const GraphQual *qual, const JoinTree *left,
                       const JoinTree *right)
{
    return leaves_cover(left->leaves | right->leaves, qual->needs) &&
           !leaves_cover(left->leaves, qual->needs) &&
           (is_dependent(ordering, right) || !leaves_cover(right->leaves, qual->needs));
}

/* 1 if the qual is a key as it stands, -1 if it is once commuted, and otherwise 0. */
static int key_direction(const GraphQual *qual, LeafSet left, LeafSet right)
{
    if (qual->key && leaves_cover(left, qual->key_left) && leaves_cover(right, qual->key_right))
        return 1;
    return qual->key && leaves_cover(right, qual->key_left) && leaves_cover(left, qual->key_right)
               ? -1
               : 0;
}

/* Of a class's members in a tree, the one with the fewest values. */
static int best_member(const Ordering *ordering, const EqualColumns *class, const JoinTree *tree,
                       KeySide *side)
{
    int best = -1;

    for (int m = 0; m < list_length(class->members); m++) {
        if (!(tree->leaves & leaf_bit(list_nth_int(class->leaves, m))))
            continue;

        KeySide own = estimate_column_side(ordering->translation,
                                           column_of(list_nth(class->members, m)), tree->rows);

        if (best < 0 || own.distinct < side->distinct) {
            best = m;
            *side = own;
        }
    }
    return best;
}

static void add_key(const Ordering *ordering, KeyEstimate *keys, const OpExpr *key, int direction,
                    const JoinTree *left, const JoinTree *right)
{
    estimate_add_key(
        keys,
        estimate_key_side(ordering->translation, list_nth(key->args, direction < 0), left->rows),
        estimate_key_side(ordering->translation, list_nth(key->args, direction > 0), right->rows));
}

static void choose_build_side(JoinTree *tree, const JoinSpec *spec, const KeyEstimate *keys)
{
    double left = tree->left->rows;
    double right = tree->right->rows;
    double pairs = estimate_join_rows(JOIN_KIND_INNER, left, right, keys, 1);

    if (join_tests_probe(spec->kind))
        pairs = Min(pairs, left + right);
    tree->long_columns =
        tree->left->long_columns + (join_tests_probe(spec->kind) ? 0 : tree->right->long_columns);
    tree->own_cost = estimate_join_cost(spec, (JoinInput){left, tree->left->long_columns},
                                        (JoinInput){right, tree->right->long_columns}, pairs,
                                        &tree->builds_left);
    tree->cost = tree->left->cost + tree->right->cost + tree->own_cost;
}

/* False if the trees cannot be joined this way round. */
static bool try_join(const Ordering *ordering, const JoinTree *left, const JoinTree *right,
                     JoinTree *tree)
{
    static const JoinSpec inner = {.kind = JOIN_KIND_INNER};
    const GraphLeaf *leaf = &ordering->graph->leaves[leaf_of(right)];
    bool depends = is_dependent(ordering, right);
    KeyEstimate keys = {0};
    double selectivity = 1;
    double later_selectivity = 1;
    ListCell *cell;

    if (is_dependent(ordering, left) || (depends && !leaves_cover(left->leaves, leaf->needs)))
        return false;
    *tree = (JoinTree){left->leaves | right->leaves, left, right, .is_connected = depends};
    if (depends) {
        selectivity = ordering->dependent[leaf_of(right)].selectivity;
        foreach (cell, ordering->dependent[leaf_of(right)].keys)
            add_key(ordering, &keys, lfirst(cell), 1, left, right);
    }
    foreach (cell, ordering->graph->classes) {
        const EqualColumns *class = lfirst(cell);
        KeySide sides[2] = {0};

        if (class->all_leaves & left->leaves && class->all_leaves & right->leaves) {
            best_member(ordering, class, left, &sides[0]);
            best_member(ordering, class, right, &sides[1]);
            estimate_add_key(&keys, sides[0], sides[1]);
        }
    }
    foreach (cell, ordering->graph->quals) {
        const GraphQual *qual = lfirst(cell);
        int direction = key_direction(qual, left->leaves, right->leaves);

        if (!applies_at(ordering, qual, left, right))
            continue;
        if (depends)
            later_selectivity *= qual->selectivity;
        else if (direction != 0)
            add_key(ordering, &keys, qual->key, direction, left, right);
        else
            selectivity *= qual->selectivity;
        tree->is_connected = true;
    }

    const JoinSpec *spec = depends ? &leaf->join->join : &inner;

    tree->is_connected |= keys.count > 0;
    tree->join_rows = spec->is_single ? left->rows
                                      : estimate_join_rows(spec->kind, left->rows, right->rows,
                                                           &keys, selectivity);
    tree->rows = clamp_row_est(tree->join_rows * later_selectivity);
    choose_build_side(tree, spec, &keys);
    return true;
}

static bool try_either_way(const Ordering *ordering, const JoinTree *a, const JoinTree *b,
                           JoinTree *tree)
{
    return is_dependent(ordering, a) ? try_join(ordering, b, a, tree)
                                     : try_join(ordering, a, b, tree);
}

/* NULL if the leaves are not all connected. */
static const JoinTree *search_exhaustively(const Ordering *ordering)
{
    LeafSet all = leaf_bit(ordering->graph->leaf_count) - 1;
    JoinTree *best = palloc0((all + 1) * sizeof(JoinTree));

    for (int i = 0; i < ordering->graph->leaf_count; i++)
        best[leaf_bit(i)] = ordering->leaves[i];
    for (LeafSet set = 3; set <= all; set++) {
        LeafSet rest = set & (set - 1);

        CHECK_FOR_INTERRUPTS();
        for (LeafSet part = rest; part != 0; part = (part - 1) & rest) {
            JoinTree tree;

            if (best[part].leaves != 0 && best[set ^ part].leaves != 0 &&
                try_either_way(ordering, &best[set ^ part], &best[part], &tree) &&
                tree.is_connected && (best[set].leaves == 0 || tree.cost < best[set].cost))
                best[set] = tree;
        }
    }
    return best[all].leaves != 0 ? &best[all] : NULL;
}

/* A cross product comes last, unless it multiplies nothing. */
static bool is_better_step(const JoinTree *tree, const JoinTree *best)
{
    bool is_joined = tree->is_connected || Min(tree->left->rows, tree->right->rows) <= 1;
    bool best_is_joined = best->is_connected || Min(best->left->rows, best->right->rows) <= 1;

    return is_joined != best_is_joined ? is_joined : tree->rows < best->rows;
}

static const JoinTree *search_greedily(const Ordering *ordering)
{
    const JoinTree *trees[GRAPH_MAX_LEAVES] = {&ordering->leaves[0]};
    int count = ordering->graph->leaf_count;

    for (int i = 0; i < count; i++)
        trees[i] = &ordering->leaves[i];
    while (count > 1) {
        JoinTree *best = palloc0(sizeof(JoinTree));
        int first = 0;
        int second = 0;

        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < count; i++) {
            for (int j = i + 1; j < count; j++) {
                JoinTree tree;

                if (try_either_way(ordering, trees[i], trees[j], &tree) &&
                    (best->leaves == 0 || is_better_step(&tree, best))) {
                    *best = tree;
                    first = i;
                    second = j;
                }
            }
        }
        trees[first] = best;
        trees[second] = trees[--count];
    }
    return trees[0];
}

static Logical *estimated_filter(const Translation *translation, Logical *input, List *quals)
{
    Logical *node = logical_filter(input, quals);

    if (node != input)
        estimate_node(translation, node);
    return node;
}

static Logical *make_inner_join(const Ordering *ordering, const JoinTree *tree, List *quals,
                                List **later)
{
    Logical *join = logical_join(JOIN_KIND_INNER, NULL, NULL, NIL);
    ListCell *cell;

    foreach (cell, ordering->graph->classes) {
        KeySide side;
        int left = best_member(ordering, lfirst(cell), tree->left, &side);
        int right = best_member(ordering, lfirst(cell), tree->right, &side);

        if (left >= 0 && right >= 0)
            join->join.keys =
                lappend(join->join.keys, equal_columns_key(lfirst(cell), left, right));
    }
    foreach (cell, quals) {
        const GraphQual *qual = lfirst(cell);
        int direction = key_direction(qual, tree->left->leaves, tree->right->leaves);

        if (direction != 0)
            join->join.keys =
                lappend(join->join.keys, direction > 0 ? qual->key : join_key_commute(qual->key));
        else if (*later != NIL || !vector_expr_supported(qual->expr))
            *later = lappend(*later, qual->expr);
        else
            join->exprs = lappend(join->exprs, qual->expr);
    }
    return join;
}

/* The build side's keys prune a scan that is clustered by them, so that it may need no workers. */
static void credit_pruning(const Translation *translation, Logical *join)
{
    Logical *probe = list_nth(join->inputs, join->builds_left);
    double share = Min(1, ROWS_READ_PER_MATCH * join->rows / probe->rows);
    ListCell *cell;

    foreach (cell, join->join.kind == JOIN_KIND_INNER && probe->relation ? join->join.keys : NIL) {
        int column = column_of(list_nth(((OpExpr *)lfirst(cell))->args, join->builds_left));

        if (column != 0 && column_get(translation, column)->leads_key) {
            probe->own_cost *= share;
            join->own_cost *= share;
            estimate_costs(probe);
            return;
        }
    }
}

static Logical *make_tree(const Ordering *ordering, const JoinTree *tree)
{
    List *quals = NIL;
    List *later = NIL;
    Logical *join;
    ListCell *cell;

    if (!tree->left)
        return ordering->graph->leaves[leaf_of(tree)].node;
    foreach (cell, ordering->graph->quals) {
        if (applies_at(ordering, lfirst(cell), tree->left, tree->right))
            quals = lappend(quals, lfirst(cell));
    }
    if (is_dependent(ordering, tree->right)) {
        join = logical_copy_node(ordering->graph->leaves[leaf_of(tree->right)].join);
        join->join.keys = ordering->dependent[leaf_of(tree->right)].keys;
        join->exprs = ordering->dependent[leaf_of(tree->right)].others;
        foreach (cell, quals)
            later = lappend(later, ((GraphQual *)lfirst(cell))->expr);
    } else {
        join = make_inner_join(ordering, tree, quals, &later);
    }
    join->inputs = list_make2(make_tree(ordering, tree->left), make_tree(ordering, tree->right));
    join->builds_left = tree->builds_left;
    join->rows = tree->join_rows;
    join->own_cost = tree->own_cost;
    credit_pruning(ordering->translation, join);
    estimate_node(ordering->translation, join);
    return estimated_filter(ordering->translation, join, later);
}

/* A key is computed for every row of its side, which is right for a subquery's first qual only. */
static LeafQuals split_quals(const Translation *translation, const GraphLeaf *leaf)
{
    Bitmapset *right = logical_output(leaf->node);
    Bitmapset *left = bms_difference(columns_read(leaf->join->exprs), right);
    LeafQuals quals = {0};
    ListCell *cell;

    foreach (cell, leaf->join->exprs) {
        OpExpr *key = join_clause_as_key(lfirst(cell), left, right);

        if (key && !(leaf->join->is_subquery && foreach_current_index(cell) > 0 &&
                     exprs_have_effects(translation, key)))
            quals.keys = lappend(quals.keys, key);
        else
            quals.others = lappend(quals.others, lfirst(cell));
    }
    quals.selectivity = estimate_selectivity(translation, quals.others);
    return quals;
}

static void prepare_leaf(Ordering *ordering, JoinGraph *graph, int i)
{
    GraphLeaf *leaf = &graph->leaves[i];
    List *quals = NIL;
    ListCell *cell;

    leaf->node = join_order_tree(graph->translation, leaf->node);
    if (leaf->join) {
        ordering->dependents |= leaf_bit(i);
        ordering->dependent[i] = split_quals(graph->translation, leaf);
    }
    foreach (cell, graph->quals) {
        if (!leaf->join && ((GraphQual *)lfirst(cell))->needs == leaf_bit(i))
            quals = lappend(quals, ((GraphQual *)lfirst(cell))->expr);
    }
    leaf->node = estimated_filter(graph->translation, leaf->node, quals);
    ordering->leaves[i] = (JoinTree){
        leaf_bit(i), .rows = leaf->node->rows,
        .long_columns = estimate_long_columns(graph->translation, logical_output(leaf->node))};
}

static Logical *order_joins(Translation *translation, Logical *top)
{
    JoinGraph *graph = join_graph_build(translation, top);
    Ordering *ordering = palloc0(sizeof(Ordering));
    ListCell *cell;

    ordering->graph = graph;
    ordering->translation = translation;
    for (int i = 0; i < graph->leaf_count; i++)
        prepare_leaf(ordering, graph, i);
    foreach (cell, graph->quals) {
        GraphQual *qual = lfirst(cell);

        qual->selectivity = estimate_selectivity(translation, list_make1(qual->expr));
    }

    const JoinTree *tree =
        graph->leaf_count <= EXHAUSTIVE_LEAVES ? search_exhaustively(ordering) : NULL;

    return make_tree(ordering, tree ? tree : search_greedily(ordering));
}

Logical *join_order_tree(Translation *translation, Logical *node)
{
    ListCell *cell;

    check_stack_depth();
    if (node->kind == LOGICAL_JOIN ||
        (node->kind == LOGICAL_FILTER && !contain_volatile_functions((Node *)node->exprs)))
        return order_joins(translation, node);
    foreach (cell, node->inputs)
        lfirst(cell) = join_order_tree(translation, lfirst(cell));
    if (node->kind == LOGICAL_CTE)
        join_order_subplan(translation, node->source);
    if (node->kind == LOGICAL_AGG)
        return two_step_agg_plan(translation, node);
    estimate_node(translation, node);
    return node;
}

void join_order_subplan(Translation *translation, Subplan *subplan)
{
    if (!subplan->is_optimized)
        subplan->node = join_order_tree(translation, subplan->node);
    subplan->is_optimized = true;
}
