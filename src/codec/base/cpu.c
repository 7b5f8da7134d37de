/* Finds out which builds of the kernels this machine can run. */
#include "postgres.h"

#ifndef FRONTEND
#include "utils/guc.h"
#endif

#include "codec/base/cpu.h"

CpuLevel cpu_level = CPU_PORTABLE;

CpuLevel cpu_best_level(void)
{
#ifdef CPU_X86
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
        !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("popcnt"))
        return CPU_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return CPU_AVX2;
    return CPU_AVX512;
#else
    return CPU_PORTABLE;
#endif
}

void cpu_limit_level(CpuLevel limit)
{
    CpuLevel best = cpu_best_level();

    cpu_level = Min(limit, best);
}

#ifndef FRONTEND

static void assign_level(int limit, void *extra)
{
    cpu_limit_level((CpuLevel)limit);
}

void cpu_init(void)
{
    static const struct config_enum_entry levels[] = {{"portable", CPU_PORTABLE, false},
                                                      {"avx2", CPU_AVX2, false},
                                                      {"avx512", CPU_AVX512, false},
                                                      {NULL, 0, false}};
    static int limit = CPU_AVX512;

    DefineCustomEnumVariable("append_delta.cpu_level",
                             "Sets the highest instruction set that kernels may use.",
                             "One that the processor lacks is never used.", &limit, CPU_AVX512,
                             levels, PGC_USERSET, GUC_NOT_IN_SAMPLE, NULL, assign_level, NULL);
}

#endif
