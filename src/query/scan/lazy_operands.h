/*
 * Core computes what a column is compared with, such as a subquery, when the first row reaches it.
 * Pruning wants it before any row is read. So an operand that may fail does not prune until a row
 * has been found that core would compute it for.
 */
#ifndef APPEND_DELTA_SCAN_LAZY_OPERANDS_H
#define APPEND_DELTA_SCAN_LAZY_OPERANDS_H

#include "query/scan/scan_state.h"

/* Whether an operand of the scan's quals may be computed in this scan. */
extern bool lazy_operands_allows(const VectorScan *scan, Expr *operand);

/*
 * Searches an entry that the pruner has just admitted for rows that reach the operands which it
 * lacked. Returns whether it has another one now.
 */
extern bool lazy_operands_search(VectorScan *scan, int entry, QualSet proven);

#endif
