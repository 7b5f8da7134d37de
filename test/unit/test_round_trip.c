/*
 * Random columns must come back bit for bit, by every way of reading and under every build of the
 * kernels, and damaged chunks must do no harm. SEED picks the columns and SOAK multiplies them.
 */
#include "postgres.h"

#include "codec/base/cpu.h"

#include "generate.h"
#include "verify.h"

#define ROUNDS 60
#define DAMAGES 12
#define DAMAGED_ROWS 5000

static const char *const class_names[] = {"integer", "float4",  "float8",
                                          "numeric", "varlena", "fixed"};

static uint64 setting(const char *name, uint64 otherwise)
{
    const char *text = getenv(name);

    return text && *text ? strtoull(text, NULL, 10) : otherwise;
}

/* One reader serves two columns, the second of any class, as nothing may leak between chunks. */
static void round_trip(ValueClass class)
{
    ChunkReader *reader = chunk_reader_create();

    for (int turn = 0; turn < 2; turn++) {
        Column column = random_column(turn == 0 ? random_below(lengthof(class_names)) : class,
                                      random_row_count(turn == 0 ? 3000 : SEGMENT_MAX_ROWS));
        int level = one_in(4) ? 0 : 3;
        EncodedChunk first;
        EncodedChunk chunk;

        for (CpuLevel cpu = CPU_PORTABLE; cpu <= cpu_best_level(); cpu++) {
            cpu_limit_level(cpu);
            chunk_encode(&column, level, &chunk);
            if (cpu == CPU_PORTABLE)
                first = chunk;
            CHECK(chunk.length == first.length && !memcmp(chunk.bytes, first.bytes, chunk.length));
            verify_chunk(reader, &column, &chunk);
        }
        CHECK(level > 0 || !strstr(chunk_describe(reader), "zstd"));
    }
}

static void damage(ValueClass class)
{
    Column column = random_column(class, random_row_count(DAMAGED_ROWS));
    EncodedChunk chunk;

    chunk_encode(&column, 3, &chunk);
    CHECK(read_untrusted(chunk.bytes, chunk.length, column.type, column.rows));
    CHECK(!read_untrusted(chunk.bytes, random_below(chunk.length), column.type, column.rows));
    for (int i = 0; i < DAMAGES; i++) {
        char *byte = chunk.bytes + random_below(one_in(2) ? Min(chunk.length, 256) : chunk.length);
        char intact = *byte;

        *byte = (char)(one_in(2) ? random_word() : intact ^ (uint64)1 << random_below(8));
        read_untrusted(chunk.bytes, chunk.length, column.type, column.rows);
        *byte = intact;
    }
}

static void run(void (*test)(ValueClass), const char *name, uint64 rounds)
{
    static uint64 columns;

    for (ValueClass class = 0; class < lengthof(class_names); class ++) {
        for (uint64 round = 0; round < rounds * setting("SOAK", 1); round++) {
            seed_random(setting("SEED", 0) * 1000000000 + columns++);
            test(class);
            free_all();
        }
        printf("ok - %s: %s\n", name, class_names[class]);
    }
}

int main(void)
{
    printf("1..%zu\n", 2 * lengthof(class_names));
    run(round_trip, "round trip", ROUNDS);
    run(damage, "damage", ROUNDS / 3);
    return 0;
}
