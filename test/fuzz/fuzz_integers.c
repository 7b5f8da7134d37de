/*
 * Reads any bytes as one block of integers, with its runs and patches. Whatever decodes must lie
 * within its bounds, and be the same under every build of the kernels.
 */
#include "postgres.h"

#include "codec/base/cpu.h"
#include "codec/encoding/integers.h"

#include "fuzz.h"

static void check_picking(IntegerReader *reader, const BlockHeader *header, const int64 *values)
{
    uint16 places[VECTOR_ROWS];
    Selection needed = {0, places};
    int64 picked[VECTOR_ROWS];

    for (int i = header->count % 7; i < header->count; i += 9)
        places[needed.count++] = i;
    integers_decode(reader, header, &needed, picked);
    for (int i = 0; i < needed.count; i++)
        CHECK(picked[places[i]] == values[places[i]]);
}

static void read_block(IntegerReader *reader)
{
    BlockHeader header = integers_block(reader, 0);
    int64 portable[VECTOR_ROWS];
    int64 values[VECTOR_ROWS];
    uint32 narrow[VECTOR_ROWS];
    PositionSet found[CPU_AVX2 + 1];

    cpu_limit_level(CPU_PORTABLE);
    integers_decode(reader, &header, NULL, portable);
    cpu_limit_level(CPU_AVX512);
    integers_decode(reader, &header, NULL, values);
    for (int i = 0; i < header.count; i++)
        CHECK(values[i] == portable[i] && header.low <= values[i] && values[i] <= header.high);
    check_picking(reader, &header, values);
    for (CpuLevel level = CPU_PORTABLE; level <= CPU_AVX2; level++) {
        cpu_limit_level(level);
        integers_filter(reader, &header, header.low / 2 + header.high / 2, header.high,
                        &found[level]);
    }
    CHECK(memcmp(&found[CPU_PORTABLE], &found[CPU_AVX2], sizeof(PositionSet)) == 0);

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
