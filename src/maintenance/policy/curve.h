/* Space-filling curves, and where to cut them: arithmetic that runs without a server. */
#ifndef APPEND_DELTA_POLICY_CURVE_H
#define APPEND_DELTA_POLICY_CURVE_H

#define CURVE_MAX_BITS 10

/* A segment that is cut at the edge of a cell is at least one part in so many full. */
#define CURVE_CUT_FRACTION 4

/* The bits of each coordinate. A position has those of all of them, and fits an int64. */
static inline int curve_bits(int dimensions)
{
    return Min(CURVE_MAX_BITS, 63 / dimensions);
}

/* Both take one array of coordinates for each dimension; the second overwrites them. */
extern void curve_zorder(uint16 *const *coordinates, int dimensions, int count, uint64 *positions);
extern void curve_hilbert(uint16 *const *coordinates, int dimensions, int count, uint64 *positions);

/*
 * How many of some ascending positions to take, from `least` to `most`, so that the cut falls
 * where the curve leaves its largest cell. There must be more than `most` of them.
 */
extern int curve_cut(const uint64 *positions, int least, int most);

#endif
