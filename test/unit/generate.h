/* Random columns of every class, in the shapes that the encodings look for and at their edges. */
#ifndef APPEND_DELTA_TEST_GENERATE_H
#define APPEND_DELTA_TEST_GENERATE_H

#include "standalone.h"

extern Column random_column(ValueClass class, int rows);

/* Often at the edge of a vector or of a group of packed numbers. */
extern int random_row_count(int limit);

/* Has a short header, at an odd address, half of the times that it can. */
extern Datum make_varlena(const void *bytes, size_t length);

/* Built from the decimal's text, the way numeric's input function does it. */
extern Datum make_numeric(int64 value, int scale);

#endif
