/*
 * A short way past the overlay for a replacing table whose key is one integer. A newcomer is a
 * segment of plain states that all outrank the whole backbone. Each of its rows therefore hides the
 * backbone's row for that key, and shows unless another row of the overlay contests the key. Only
 * contested rows need to be reckoned:
 *
 *     intkey_fastpath_add() every newcomer's rows, and intkey_fastpath_contest() the rest of the
 * overlay; intkey_fastpath_seal(); then intkey_fastpath_sift() every newcomer's rows again.
 */
#ifndef APPEND_DELTA_MERGEMODE_INTKEY_FASTPATH_H
#define APPEND_DELTA_MERGEMODE_INTKEY_FASTPATH_H

#include "table/mergemode/base_run.h"
#include "table/mergemode/spillable_bitmap.h"

typedef struct IntKeyFastPath IntKeyFastPath;

/*
 * Sets the members' `is_newcomer`, after the backbone has been chosen. NULL if too few rows would
 * gain, or their keys need more than this memory. It lives in the current memory context.
 */
extern IntKeyFastPath *intkey_fastpath_choose(MergeRule *rule, MergeInput *members, int count,
                                              Size memory);

extern void intkey_fastpath_add(IntKeyFastPath *newcomers, const Vector *keys,
                                const Selection *rows);
extern void intkey_fastpath_contest(IntKeyFastPath *newcomers, const Vector *keys,
                                    const Selection *rows);
extern void intkey_fastpath_seal(IntKeyFastPath *newcomers);

/*
 * Adds the rows that surely show to the flips, row 0 being `first`. Returns the others, until the
 * next call; with each of them go all the rows that have its key.
 */
extern Selection intkey_fastpath_sift(IntKeyFastPath *newcomers, const Vector *keys,
                                      const Selection *rows, SpillableBitmap *flips, RowId first);

/* Sets the bits of the rows that newcomers hide in a member of the backbone. */
extern void intkey_fastpath_hide(const IntKeyFastPath *newcomers, BaseRun *backbone,
                                 const MergeInput *member, uint64 *bitmap);

#endif
