/*
 * Packed rows: rows on their way through a sort, each in one piece of memory that can be sorted,
 * spilled and copied as it is.
 *
 * A packed row is its length, a bit for each field that is NULL, the fields, and then the bytes of
 * the by-reference values, whose fields hold their offsets. It starts and ends on a multiple of 8.
 */
#ifndef APPEND_DELTA_SORT_ROW_FORMAT_H
#define APPEND_DELTA_SORT_ROW_FORMAT_H

#include "compute/sort/sort_key.h"

/* Rows are packed and unpacked this many at a time, so that they stay in the nearest cache. */
#define PACKED_BATCH_ROWS 128

typedef struct PackedField {
    ValueType type;
    int width;     /* in the row */
    int alignment; /* of a by-reference value */
    uint32 offset;
    uint32 null_bit;
} PackedField;

typedef struct RowFormat {
    int count;
    PackedField *fields;
    uint32 fixed_size; /* of all that comes before the by-reference values */
} RowFormat;

/* A field for a column, or for an integer of 1, 2, 4 or 8 bytes. It has no place in a row yet. */
extern PackedField packed_field_of_column(const FormData_pg_attribute *attribute);
extern PackedField packed_field_of_integer(int16 length);

/* Gives the fields their places. */
extern void packed_format_finish(RowFormat *format);

static inline uint32 packed_length(const char *row)
{
    return *(const uint32 *)row;
}

static inline bool packed_is_null(const PackedField *field, const char *row)
{
    return (row[field->null_bit / 8] >> (field->null_bit % 8)) & 1;
}

static inline int64 packed_load(const char *at, int width)
{
    if (width == 8)
        return *(const int64 *)at;
    if (width == 4)
        return *(const int32 *)at;
    return width == 2 ? *(const int16 *)at : *(const int8 *)at;
}

/* Arbitrary, but safe to compute, if the field is NULL. */
static inline Datum packed_value(const PackedField *field, const char *row)
{
    if (value_by_reference(field->type))
        return PointerGetDatum(row + *(const uint32 *)(row + field->offset));
    return (Datum)packed_load(row + field->offset, field->width);
}

/* Rows about to be packed. */
typedef struct PackedBatch {
    const RowFormat *format;
    int rows;
    uint64 lengths[PACKED_BATCH_ROWS];
    struct BatchField *fields;
} PackedBatch;

extern PackedBatch *packed_batch_create(const RowFormat *format);

/*
 * Takes up to PACKED_BATCH_ROWS rows of one vector for each field, from place `from` of the
 * selection on, and measures them. The vectors must last until the rows are packed.
 */
extern void packed_batch_fill(PackedBatch *batch, const Vector *const *vectors,
                              const Selection *selection, int from);

/* The end of the next rows to pack together, and their bytes: one large row, or a few kB. */
extern int packed_batch_span(const PackedBatch *batch, int first, Size *length);

/* Packs the rows from `first` up to `end` one after another. */
extern void packed_batch_pack(const PackedBatch *batch, int first, int end, char *dest);

/* Reads rows into one array of values and one of NULL flags for each field. */
extern void packed_unpack(const RowFormat *format, const char *base, const Size *offsets, int count,
                          Datum *const *values, bool *const *nulls);

/* Reads one field of the selected rows. Fills `nulls`, and returns true, only if one is NULL. */
extern bool packed_unpack_field(const PackedField *field, const char *const *rows,
                                Selection selection, Datum *values, bool *nulls);

typedef struct SortField {
    const PackedField *field;
    SortKey key;
} SortField;

/* The fields that packed rows are sorted by. It starts out zeroed. */
typedef struct RowOrder {
    int count;
    int capacity;
    SortField *by;
} RowOrder;

/*
 * Adds a copy of the key, taking memory from the current context. A copy of the order that was made
 * before stays valid as a prefix of it, but must not be added to as well.
 */
extern void row_order_add(RowOrder *order, const PackedField *field, const SortKey *key);

/* The values of a row's keys, which may point into it. */
static inline void row_order_keys(const RowOrder *order, const char *row, Datum *values,
                                  bool *nulls)
{
    for (int k = 0; k < order->count; k++) {
        values[k] = packed_value(order->by[k].field, row);
        nulls[k] = packed_is_null(order->by[k].field, row);
    }
}

/* Compares two rows by the keys from number `from` on. */
static inline int row_order_compare(const RowOrder *order, int from, const char *a, const char *b)
{
    for (int k = from; k < order->count; k++) {
        const PackedField *field = order->by[k].field;
        int result =
            sort_key_compare(&order->by[k].key, packed_value(field, a), packed_is_null(field, a),
                             packed_value(field, b), packed_is_null(field, b));

        if (result != 0)
            return result;
    }
    return 0;
}

/* Holds a copy of one row or value at a time. It starts out zeroed. */
typedef struct PackedRowBuffer {
    char *bytes;
    Size size;
} PackedRowBuffer;

/* A buffer that grows takes its first memory from the current context. */
static inline char *packed_buffer_copy(PackedRowBuffer *buffer, const char *bytes, Size length)
{
    if (unlikely(length > buffer->size)) {
        buffer->bytes = buffer->bytes ? repalloc_huge(buffer->bytes, length)
                                      : palloc_extended(length, MCXT_ALLOC_HUGE);
        buffer->size = length;
    }
    return memcpy(buffer->bytes, bytes, length);
}

#endif
