/* What the parts of a logical plan depend on, and what they can do besides giving rows. */
#ifndef APPEND_DELTA_LOGICAL_DEPENDENCIES_H
#define APPEND_DELTA_LOGICAL_DEPENDENCIES_H

#include "query/logical/logical.h"

/* All that a node evaluates itself: core's expressions too, and those of nodes hidden in it. */
extern List *node_all_expressions(const Logical *node);

/* The executor's parameters that are read, by subplans too. Some may be set within. */
extern Bitmapset *expr_params(const Translation *translation, const void *exprs);
extern Bitmapset *tree_params(const Translation *translation, Logical *node);

/* Whether a tree gives the same rows wherever and whenever in the statement it is run. */
extern bool tree_is_constant(const Translation *translation, Logical *node);

/* The ids of the subplans that a node itself runs or reads; those of a whole tree. */
extern Bitmapset *node_subplans(const Translation *translation, Logical *node);
extern Bitmapset *tree_subplans(const Translation *translation, Logical *node);

/* Adds those that the given ones use in turn, but for any beyond an id in `boundary`. */
extern Bitmapset *subplans_closure(const Translation *translation, Bitmapset *ids,
                                   const Bitmapset *boundary);

/* Those that are run from the top of the plan, and not below a Gather. */
extern Bitmapset *subplans_in_leader(const Translation *translation);

/*
 * Whether something may raise an error or call a volatile function. Both kinds of expression are
 * understood. In doubt, the answer is true.
 */
extern bool exprs_have_effects(const Translation *translation, const void *exprs);
extern bool tree_has_effects(const Translation *translation, Logical *node);
extern bool plan_tree_has_effects(const Translation *translation, Plan *plan);

/* The same, of what core's plan does for one row rather than before the first. */
extern bool plan_streams_effects(const Translation *translation, Plan *plan);

/* Whether a translation that counts on all rows being fetched may have effects for later ones. */
extern bool plan_has_effects_ahead(const Translation *translation, Plan *top);

extern bool plan_is_volatile(const Translation *translation, Plan *plan);

#endif
