/* Checks of a chunk that the unit tests and the fuzzers share. Both draw random numbers. */
#ifndef APPEND_DELTA_TEST_VERIFY_H
#define APPEND_DELTA_TEST_VERIFY_H

#include "standalone.h"

/* Every way of reading the chunk must give what the column holds. */
extern void verify_chunk(ChunkReader *reader, const Column *column, const EncodedChunk *chunk);

/*
 * Reads any bytes in every way. What comes back must keep the promises of vector.h, or corruption
 * must be raised, in which case this returns false.
 */
extern bool read_untrusted(const char *bytes, size_t length, ValueType type, int rows);

#endif
