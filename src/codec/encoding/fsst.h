/*
 * Compresses short strings one by one, with a table of up to 255 symbols of up to eight bytes: the
 * idea of FSST (Boncz, Neumann and Leis, 2020). Each code is a byte, and the last one says that
 * the next byte stands for itself. All text must be followed by BUFFER_PADDING readable bytes.
 */
#ifndef APPEND_DELTA_ENCODING_FSST_H
#define APPEND_DELTA_ENCODING_FSST_H

#include "codec/base/buffer.h"

#define SYMBOL_ESCAPE 255
#define SYMBOL_MAX_LENGTH 8

/* Stored as it is. Unused codes have length zero. */
typedef struct FsstTable {
    uint64 bytes[SYMBOL_ESCAPE];
    uint8 lengths[SYMBOL_ESCAPE + 1];
} FsstTable;

typedef struct FsstEncoder FsstEncoder;

/*
 * Builds a table from a sample of the strings, which lie end to end in the text. Sets the share of
 * the bytes that it would leave.
 */
extern FsstEncoder *fsst_train(const ByteBuffer *text, const uint32 *lengths, uint32 count,
                               double *share);
extern const FsstTable *fsst_table(const FsstEncoder *encoder);

/* Returns the codes of the strings, end to end, and replaces each length with that of its codes. */
extern ByteBuffer fsst_compress(const FsstEncoder *encoder, const ByteBuffer *text, uint32 *lengths,
                                uint32 count);

extern void fsst_check(const FsstTable *table);

/*
 * The text needs room for eight bytes a code. Sets offsets[i] to where the text of code i starts,
 * for i from 0 to the count.
 */
extern void fsst_expand(const FsstTable *table, const uint8 *codes, uint32 count, char *text,
                        uint32 *offsets);

#endif
