/* Tells which calls and expressions might raise an error for some row. In doubt, they might. */
#ifndef APPEND_DELTA_EXPR_FALLIBLE_H
#define APPEND_DELTA_EXPR_FALLIBLE_H

#include "nodes/primnodes.h"

/* The call itself, whatever computing its arguments may do. */
extern bool call_is_fallible(Oid function, List *args);

extern bool expr_is_fallible(Expr *expr);

#endif
