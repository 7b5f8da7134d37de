/* Moves what is known of a subset's members, in order of rank, out to their places. */
#ifndef APPEND_DELTA_ENCODING_SCATTER_H
#define APPEND_DELTA_ENCODING_SCATTER_H

#include "codec/encoding/position_set.h"

/* Overwrites the words' bit at each member with the bit of `bits` at that member's rank. */
extern void spread_bits(const Subset *subset, const Subset *bits, uint64 *words);

/* Both work in place, in an array of VECTOR_ROWS. Other places get any value, or code 0. */
extern void spread_values(const Subset *subset, int64 *values);
extern void spread_codes(const Subset *subset, uint32 *codes);

/* Sets the flag of each place that is not a member, in an array of VECTOR_ROWS. */
extern void spread_absence(const Subset *subset, bool *flags);

#endif
