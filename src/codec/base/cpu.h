/*
 * Run-time choice of instruction set. A kernel is written once, as plain loops:
 *
 *     CPU_KERNEL(static, int64, sum_values, (const int64 *values, int count), (values, count))
 *     {
 *         ...
 *     }
 *
 * That defines sum_values(), which calls the build of the body that cpu_level names. Whatever the
 * body calls must be pg_attribute_always_inline to be built for each level with it. The linkage is
 * static or extern, and the type may be void.
 */
#ifndef APPEND_DELTA_BASE_CPU_H
#define APPEND_DELTA_BASE_CPU_H

typedef enum CpuLevel {
    CPU_PORTABLE,
    CPU_AVX2,  /* with BMI1, BMI2 and POPCNT */
    CPU_AVX512 /* F, BW, DQ and VL */
} CpuLevel;

/* The level in use: the best that the machine has, unless limited. */
extern CpuLevel cpu_level;

extern CpuLevel cpu_best_level(void);

/* Uses the best level that the machine has and that is not above the limit. */
extern void cpu_limit_level(CpuLevel limit);

/* Defines the setting append_delta.cpu_level, which calls cpu_limit_level(). */
extern void cpu_init(void);

#if defined(__x86_64__) && !defined(APPEND_DELTA_PORTABLE)

/*
 * Intrinsics go under #ifdef CPU_X86, in a CPU_TARGET_AVX2 function, beside a portable twin. None
 * is written for AVX-512, so a machine without it still tests every line.
 */
#define CPU_X86 1
#define CPU_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define CPU_TARGET_AVX512                                                                          \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx2,bmi,bmi2,popcnt")))

#define CPU_KERNEL(linkage, type, name, parameters, arguments)                                     \
    static pg_attribute_always_inline type name##_body parameters;                                 \
    static pg_noinline type name##_portable parameters                                             \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    static CPU_TARGET_AVX2 type name##_avx2 parameters                                             \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    static CPU_TARGET_AVX512 type name##_avx512 parameters                                         \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    linkage type name parameters                                                                   \
    {                                                                                              \
        if (cpu_level == CPU_AVX512)                                                               \
            return name##_avx512 arguments;                                                        \
        if (cpu_level == CPU_AVX2)                                                                 \
            return name##_avx2 arguments;                                                          \
        return name##_portable arguments;                                                          \
    }                                                                                              \
    static pg_attribute_always_inline type name##_body parameters

#else

#define CPU_KERNEL(linkage, type, name, parameters, arguments) linkage type name parameters

#endif

#endif
