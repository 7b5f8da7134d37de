/* Reads any bytes as a chunk. This reaches every decoder, by the paths that a server takes. */
#include "postgres.h"

#include "fuzz.h"
#include "../unit/verify.h"

int LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
    ValueType type;
    int rows;

    if (take_preamble(&data, &size, &type, &rows))
        read_untrusted((const char *)data, size, type, rows);
    free_all();
    return 0;
}
