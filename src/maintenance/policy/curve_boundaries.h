/*
 * A set of boundaries gives a row its position on a table's curve. They cut each key column into
 * equally full slices, found from a sample; a row's coordinates are the slices that it falls in.
 * Each set is stored as a metadata entry, so that rows sorted at different times can be merged.
 * Boundaries affect how well rows are clustered and nothing else: readers prune by zone maps alone.
 */
#ifndef APPEND_DELTA_POLICY_CURVE_BOUNDARIES_H
#define APPEND_DELTA_POLICY_CURVE_BOUNDARIES_H

#include "table/read/entry_snapshot.h"
#include "storage/relation/options.h"

typedef struct CurveBoundaries CurveBoundaries;

/* PART_CURVE: the positions that a segment's rows cover, under the boundaries of this number. */
typedef struct CurveRange {
    uint32 boundaries;
    uint32 reserved;
    uint64 low;
    uint64 high;
} CurveRange;

/* Boundaries that fit the rows of some entries. They have no number until they are stored. */
extern CurveBoundaries *curve_boundaries_sample(Relation rel, const TableOptions *options,
                                                const Entry *const *entries, int count,
                                                void (*poll)(void));

extern void curve_boundaries_store(Relation rel, CurveBoundaries *boundaries);

/* The metadata entry of the boundaries with this number, or NULL if none is visible. */
extern const Entry *curve_boundaries_find(const EntrySnapshot *visible, uint32 id);

/* Likewise NULL. They must have been made for the table's present key. */
extern CurveBoundaries *curve_boundaries_load(Relation rel, const TableOptions *options,
                                              const EntrySnapshot *visible, uint32 id);

extern uint32 curve_boundaries_id(const CurveBoundaries *boundaries);

/* Whether the rows that `sampled` was made from have drifted off older boundaries. */
extern bool curve_boundaries_has_drifted(CurveBoundaries *old, const CurveBoundaries *sampled);

/* Sets positions[row] for the selected rows, given one vector for each key column. */
extern void curve_boundaries_positions(CurveBoundaries *boundaries, const Vector *const *vectors,
                                       const Selection *selection, Datum *positions);

#endif
