/*
 * Reads any bytes as one block of integers, with its runs and patches. Whatever decodes must lie
 * within its bounds, and be the same under every build of the kernels.
 */
#include "postgres.h"

#include "codec/cpu.h"
#include "codec/integers.h"

#include "fuzz.h"

static void read_block(IntegerReader *reader)
{
    BlockHeader header = integers_block(reader, 0);
    int64 portable[VECTOR_ROWS];
    int64 values[VECTOR_ROWS];
    uint32 narrow[VECTOR_ROWS];
    Subset found;

    cpu_limit_level(CPU_PORTABLE);
    integers_decode(reader, &header, NULL, portable);
    cpu_limit_level(CPU_AVX512);
    integers_decode(reader, &header, NULL, values);
    for (int i = 0; i < header.count; i++)
        CHECK(values[i] == portable[i] && header.low <= values[i] && values[i] <= header.high);
    integers_filter(reader, &header, header.low / 2 + header.high / 2, header.high, &found);
    CHECK(found.members <= header.count);

    header = integers_block32(reader, 0, header.count, PG_UINT32_MAX);
    integers_decode32(reader, &header, NULL, narrow);
    for (int i = 0; i < header.count; i++)
        CHECK(narrow[i] == values[i]);
}

int LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
    ChunkSource source = memory_source((const char *)data, size);
    Section section = {.source = &source,
                       .start = source.start,
                       .header = {.length = size, .stored_length = size}};
    IntegerReader reader = {0};
    jmp_buf handler;

    corruption_handler = &handler;
    integers_open(&reader, &section, 1);
    if (setjmp(handler) == 0)
        read_block(&reader);
    free_all();
    return 0;
}
