/*
 * A grid gives a row its position on a table's curve. It holds boundaries that cut each key column
 * into equally full slices, found from a sample; a row's coordinates are the slices that it falls
 * in. Grids are stored as notes, so that rows sorted at different times can be merged. A grid
 * affects how well rows are clustered and nothing else: readers prune by zone maps alone.
 */
#ifndef APPEND_DELTA_POLICY_CURVE_BOUNDARIES_H
#define APPEND_DELTA_POLICY_CURVE_BOUNDARIES_H

#include "table/read/entry_snapshot.h"
#include "storage/relation/options.h"

typedef struct CurveBoundaries CurveBoundaries;

/* PART_CURVE: the positions that a segment's rows cover, on the grid of this number. */
typedef struct CurveStretch {
    uint32 grid;
    uint32 reserved;
    uint64 low;
    uint64 high;
} CurveStretch;

/* A grid that fits the rows of some entries. It has no number until it is stored. */
extern CurveBoundaries *curve_boundaries_sample(Relation rel, const TableOptions *options,
                                                const Entry *const *entries, int count,
                                                void (*poll)(void));

extern void curve_boundaries_store(Relation rel, CurveBoundaries *grid);

/* A grid's note, or NULL if the layout has none. */
extern const Entry *curve_boundaries_find(const EntrySnapshot *layout, uint32 id);

/* Likewise NULL. The grid must have been made for the table's present key. */
extern CurveBoundaries *curve_boundaries_load(Relation rel, const TableOptions *options,
                                              const EntrySnapshot *layout, uint32 id);

extern uint32 curve_boundaries_id(const CurveBoundaries *grid);

/* Whether the rows that `sampled` was made from have drifted off an older grid. */
extern bool curve_boundaries_has_drifted(CurveBoundaries *old, const CurveBoundaries *sampled);

/* Sets positions[row] for the selected rows, given one vector for each key column. */
extern void curve_boundaries_positions(CurveBoundaries *grid, const Vector *const *vectors,
                                       const Selection *selection, Datum *positions);

#endif
