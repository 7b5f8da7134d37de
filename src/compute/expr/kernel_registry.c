/* Finds a function's kernel. test/tap/expr_kernel_registry.pl compares each with core. */
#include "postgres.h"

#include "compute/expr/kernel_registry.h"

uint64 kernel_run_counts[FirstGenbkiObjectId];

const Kernel *kernel_registry_find(Oid function)
{
    static const Kernel *const lists[] = {integer_kernels,  float_kernels,  numeric_kernels,
                                          datetime_kernels, string_kernels, like_kernels};

    for (size_t i = 0; i < lengthof(lists); i++)
        for (const Kernel *kernel = lists[i]; OidIsValid(kernel->function); kernel++)
            if (kernel->function == function)
                return kernel;
    return NULL;
}
