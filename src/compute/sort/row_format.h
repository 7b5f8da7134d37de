/*
 * Records: rows on their way through a sort, each packed into one piece of memory that can be
 * sorted, spilled and copied as it is.
 *
 * A record is its length, a bit for each field that is NULL, the fields, and then the bytes of the
 * by-reference values, whose fields hold their offsets. It starts and ends on a multiple of 8.
 */
#ifndef APPEND_DELTA_SORT_ROW_FORMAT_H
#define APPEND_DELTA_SORT_ROW_FORMAT_H

#include "storage/zonemap/cluster_key.h"

/* Records are packed and unpacked this many at a time, so that they stay in the nearest cache. */
#define RECORD_BATCH 128

typedef struct PackedField {
    ValueType type;
    int width;     /* in the record */
    int alignment; /* of a by-reference value */
    uint32 offset;
    uint32 null_bit;
} PackedField;

typedef struct RowFormat {
    int count;
    PackedField *fields;
    uint32 fixed_size; /* of all that comes before the by-reference values */
} RowFormat;

/* Lays out fields of which `type` and `alignment` are set. */
extern void packed_format_finish(RowFormat *format);

static inline uint32 packed_length(const char *record)
{
    return *(const uint32 *)record;
}

static inline bool packed_is_null(const PackedField *field, const char *record)
{
    return (record[field->null_bit / 8] >> (field->null_bit % 8)) & 1;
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
static inline Datum packed_value(const PackedField *field, const char *record)
{
    if (value_by_reference(field->type))
        return PointerGetDatum(record + *(const uint32 *)(record + field->offset));
    return (Datum)packed_load(record + field->offset, field->width);
}

/* Rows about to be packed. */
typedef struct PackedBatch {
    const RowFormat *format;
    int rows;
    uint64 lengths[RECORD_BATCH];
    struct BatchField *fields;
} PackedBatch;

extern PackedBatch *packed_batch_create(const RowFormat *format);

/*
 * Takes up to RECORD_BATCH rows of one vector for each field, from place `from` of the selection
 * on, and measures them. The vectors must last until the rows are packed.
 */
extern void packed_batch_fill(PackedBatch *batch, const Vector *const *vectors,
                              const Selection *selection, int from);

/* The end of the next rows to pack together, and their bytes: one large row, or a few kB. */
extern int packed_batch_span(const PackedBatch *batch, int first, Size *length);

/* Packs the rows from `first` up to `end` one after another. */
extern void packed_batch_pack(const PackedBatch *batch, int first, int end, char *dest);

/* Reads records into one array of values and one of NULL flags for each field. */
extern void packed_unpack(const RowFormat *format, const char *base, const Size *offsets, int count,
                          Datum *const *values, bool *const *nulls);

/* A merge mode sorts the rows of a key by up to three more. */
#define MAX_SORT_FIELDS (MAX_KEY_COLUMNS + 3)

/* The fields that records are sorted by. */
typedef struct PackedKey {
    int count;
    const PackedField *fields[MAX_SORT_FIELDS];
    ZoneColumn *columns[MAX_SORT_FIELDS];
} PackedKey;

static inline void packed_key_add(PackedKey *key, const PackedField *field, ZoneColumn *column)
{
    key->fields[key->count] = field;
    key->columns[key->count++] = column;
}

/* The values of a key of at most MAX_KEY_COLUMNS fields. They may point into the record. */
static inline void packed_key_bound(const PackedKey *key, const char *record, KeyBound *bound)
{
    bound->count = (uint8)key->count;
    bound->is_high = false;
    for (int k = 0; k < key->count; k++) {
        bound->values[k] = packed_value(key->fields[k], record);
        bound->nulls[k] = packed_is_null(key->fields[k], record);
    }
}

/* Holds a copy of one record or value at a time. It starts out zeroed. */
typedef struct PackedRowBuffer {
    char *bytes;
    Size size;
} PackedRowBuffer;

/* A room that grows takes its first memory from the current context. */
static inline char *packed_room_copy(PackedRowBuffer *room, const char *bytes, Size length)
{
    if (unlikely(length > room->size)) {
        room->bytes = room->bytes ? repalloc_huge(room->bytes, length)
                                  : palloc_extended(length, MCXT_ALLOC_HUGE);
        room->size = length;
    }
    return memcpy(room->bytes, bytes, length);
}

/* Compares by the key's fields from `from` on. */
static inline int packed_compare(const PackedKey *key, int from, const char *a, const char *b)
{
    for (int k = from; k < key->count; k++) {
        const PackedField *field = key->fields[k];
        int result = cluster_key_compare_values(key->columns[k], packed_value(field, a),
                                                packed_is_null(field, a), packed_value(field, b),
                                                packed_is_null(field, b));

        if (result != 0)
            return result;
    }
    return 0;
}

#endif
