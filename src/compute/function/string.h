/* What the kernels of strings share with those of patterns. */
#ifndef APPEND_DELTA_FUNCTION_STRING_H
#define APPEND_DELTA_FUNCTION_STRING_H

#include "codec/base/bytes.h"

/* Changes the case of ASCII letters; false if the text has other characters. */
extern bool string_fold_ascii(Bytes string, bool upper, char *out);

/* Whether a collation changes the case of ASCII letters in that way. Turkish, for one, does not. */
extern bool string_folds_as_ascii(Oid collation);

#endif
