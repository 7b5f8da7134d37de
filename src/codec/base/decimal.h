/* Numerics and floats as integers times a power of ten, where that gives back the same bytes. */
#ifndef APPEND_DELTA_BASE_DECIMAL_H
#define APPEND_DELTA_BASE_DECIMAL_H

#include "codec/base/vector.h"

/* Returns the scale that all the numerics share, or -1 if some has no such form. */
extern int decimal_from_numerics(const Datum *numerics, uint32 count, int64 *out);

/* The scale that suits a sample of the floats, given as their bits, or -1 if none does. */
extern int decimal_float_scale(const int64 *floats, uint32 count, ValueClass class);

/* Flags each float that has no decimal of that scale, and returns how many there are. */
extern uint32 decimal_from_floats(const int64 *floats, uint32 count, ValueClass class, int scale,
                                  int64 *out, bool *inexact);

/* Converts in place. */
extern void decimal_to_floats(int64 *values, int count, ValueClass class, int scale);

#endif
