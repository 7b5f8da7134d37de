/* Packs vectors into rows and unpacks rows into columns, one field at a time. */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "compute/sort/row_format.h"

#define SPAN_BYTES 32768

typedef struct BatchField {
    bool has_nulls;
    bool nulls[PACKED_BATCH_ROWS];
    Datum values[PACKED_BATCH_ROWS];
    uint32 *sizes;           /* by reference: each value's bytes, none for a NULL */
    uint32 *offsets;         /* and where they go in the row */
    DecimalBuffer *decimals; /* numerics */
} BatchField;

PackedField packed_field_of_column(const FormData_pg_attribute *attribute)
{
    return (PackedField){.type = value_type_of(attribute),
                         .alignment = (int)att_align_nominal(1, attribute->attalign)};
}

PackedField packed_field_of_integer(int16 length)
{
    return (PackedField){.type = {VALUE_INTEGER, length}, .alignment = length};
}

void packed_format_finish(RowFormat *format)
{
    uint32 size = sizeof(uint32) + (format->count + 7) / 8;

    for (int f = 0; f < format->count; f++) {
        PackedField *field = &format->fields[f];

        field->width = value_by_reference(field->type) ? (int)sizeof(uint32) : field->type.length;
        field->null_bit = 8 * sizeof(uint32) + f;
    }
    for (int width = 1; width <= 8; width *= 2)
        for (int f = 0; f < format->count; f++)
            if (format->fields[f].width == width) {
                format->fields[f].offset = TYPEALIGN(width, size);
                size = format->fields[f].offset + width;
            }
    format->fixed_size = size;
}

void row_order_add(RowOrder *order, const PackedField *field, const SortKey *key)
{
    if (order->count == order->capacity) {
        const SortField *old = order->by; /* not freed: copies of the order point at it */

        order->capacity = Max(2 * order->capacity, 4);
        order->by = palloc(sizeof(SortField) * order->capacity);
        for (int k = 0; k < order->count; k++)
            order->by[k] = old[k];
    }
    order->by[order->count++] = (SortField){field, *key};
}

PackedBatch *packed_batch_create(const RowFormat *format)
{
    PackedBatch *batch = palloc0(sizeof(PackedBatch));

    batch->format = format;
    batch->fields = palloc0(sizeof(BatchField) * format->count);
    for (int f = 0; f < format->count; f++) {
        if (value_by_reference(format->fields[f].type)) {
            batch->fields[f].sizes = palloc(sizeof(uint32) * PACKED_BATCH_ROWS);
            batch->fields[f].offsets = palloc(sizeof(uint32) * PACKED_BATCH_ROWS);
        }
        if (format->fields[f].type.class == VALUE_NUMERIC)
            batch->fields[f].decimals = palloc(sizeof(DecimalBuffer) * PACKED_BATCH_ROWS);
    }
    return batch;
}

static void gather(BatchField *field, const Vector *vector, const uint16 *rows, int count)
{
    Datum *values = field->values;

    field->has_nulls = vector->nulls != NULL;
    if (field->has_nulls)
        for (int i = 0; i < count; i++)
            field->nulls[i] = vector->nulls[rows[i]];

    if (vector->form == VECTOR_FLAT) {
        for (int i = 0; i < count; i++)
            values[i] = vector->values[rows[i]];
    } else if (vector->form == VECTOR_DICTIONARY && vector->dictionary->values != NULL &&
               vector->dictionary->count > 0) {
        const Datum *entries = vector->dictionary->values;

        for (int i = 0; i < count; i++) {
            values[i] = entries[vector->codes[rows[i]]];
            __builtin_prefetch(DatumGetPointer(values[i]));
        }
    } else {
        for (int i = 0; i < count; i++)
            if (!vector_is_null(vector, rows[i]))
                values[i] =
                    vector_datum(vector, rows[i], field->decimals ? &field->decimals[i] : NULL);
    }
}

/* Gives each by-reference value of a field its place at the end of its row so far. */
static void measure(PackedBatch *batch, const PackedField *format, BatchField *field)
{
    for (int i = 0; i < batch->rows; i++) {
        const char *value = DatumGetPointer(field->values[i]);
        uint64 offset = batch->lengths[i];
        uint32 size;

        if (field->has_nulls && field->nulls[i]) {
            size = 0;
        } else if (format->type.length < 0 && VARATT_IS_1B(value)) {
            size = VARSIZE_1B(value);
        } else {
            size = format->type.length < 0 ? VARSIZE_4B(value) : (uint32)format->type.length;
            offset = TYPEALIGN(format->alignment, offset);
        }
        field->sizes[i] = size;
        field->offsets[i] = (uint32)offset;
        batch->lengths[i] = offset + size;
    }
}

void packed_batch_fill(PackedBatch *batch, const Vector *const *vectors, const Selection *selection,
                       int from)
{
    const RowFormat *format = batch->format;
    uint16 rows[PACKED_BATCH_ROWS];
    int count = Min(PACKED_BATCH_ROWS, selection->count - from);

    batch->rows = count;
    for (int i = 0; i < count; i++) {
        rows[i] = (uint16)selection_row(selection, from + i);
        batch->lengths[i] = format->fixed_size;
    }
    for (int f = 0; f < format->count; f++)
        gather(&batch->fields[f], vectors[f], rows, count);
    for (int f = 0; f < format->count; f++)
        if (value_by_reference(format->fields[f].type))
            measure(batch, &format->fields[f], &batch->fields[f]);
    for (int i = 0; i < count; i++) {
        batch->lengths[i] = MAXALIGN64(batch->lengths[i]);
        if (batch->lengths[i] > PG_UINT32_MAX)
            ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                            errmsg("cannot sort or move a row of more than 4 GB")));
    }
}

/* Most values are a few bytes long, and a call to memcpy() would take longer than the copy. */
static inline void copy_value(char *dest, const char *source, uint32 size)
{
    if (size > 16) {
        memcpy(dest, source, size);
    } else if (size >= 8) {
        memcpy(dest, source, 8);
        memcpy(dest + size - 8, source + size - 8, 8);
    } else if (size >= 4) {
        memcpy(dest, source, 4);
        memcpy(dest + size - 4, source + size - 4, 4);
    } else if (size > 0) {
        dest[0] = source[0];
        dest[size / 2] = source[size / 2];
        dest[size - 1] = source[size - 1];
    }
}

static pg_attribute_always_inline void store_values(char *const *rows, int first, int end,
                                                    uint32 offset, const Datum *values, int width)
{
    for (int i = first; i < end; i++)
        memcpy(rows[i] + offset, &values[i], width);
}

static void pack_field(const PackedField *format, const BatchField *field, char *const *rows,
                       int first, int end)
{
    uint32 offset = format->offset;
    uint32 null_bit = format->null_bit;

    if (field->has_nulls)
        for (int i = first; i < end; i++)
            ((uint8 *)rows[i])[null_bit / 8] |= field->nulls[i] << (null_bit % 8);

    if (value_by_reference(format->type)) {
        for (int i = first; i < end; i++) {
            *(uint32 *)(rows[i] + offset) = field->offsets[i];
            copy_value(rows[i] + field->offsets[i], DatumGetPointer(field->values[i]),
                       field->sizes[i]);
        }
    } else if (format->width == 8) {
        store_values(rows, first, end, offset, field->values, 8);
    } else if (format->width == 4) {
        store_values(rows, first, end, offset, field->values, 4);
    } else if (format->width == 2) {
        store_values(rows, first, end, offset, field->values, 2);
    } else {
        store_values(rows, first, end, offset, field->values, 1);
    }
}

int packed_batch_span(const PackedBatch *batch, int first, Size *length)
{
    int end = first + 1;

    *length = batch->lengths[first];
    while (end < batch->rows && *length + batch->lengths[end] <= SPAN_BYTES)
        *length += batch->lengths[end++];
    return end;
}

void packed_batch_pack(const PackedBatch *batch, int first, int end, char *dest)
{
    char *rows[PACKED_BATCH_ROWS];
    Size used = 0;

    for (int i = first; i < end; i++) {
        rows[i] = dest + used;
        used += batch->lengths[i];
    }

    /* This clears the NULL bits, and keeps stale memory out of spill files. */
    memset(dest, 0, used);
    for (int i = first; i < end; i++)
        *(uint32 *)rows[i] = (uint32)batch->lengths[i];
    for (int f = 0; f < batch->format->count; f++)
        pack_field(&batch->format->fields[f], &batch->fields[f], rows, first, end);
}

/* A width of 0 stands for a value by reference. */
static pg_attribute_always_inline bool load_selected(PackedField field, int width,
                                                     const char *const *rows, Selection selection,
                                                     Datum *restrict values)
{
    char null_bits = 0;

    for (int i = 0; i < selection.count; i++) {
        int place = selection_row(&selection, i);
        const char *row = rows[place];

        values[place] = width == 0 ? PointerGetDatum(row + *(const uint32 *)(row + field.offset))
                                   : (Datum)packed_load(row + field.offset, width);
        null_bits |= row[field.null_bit / 8];
    }
    return null_bits >> field.null_bit % 8 & 1;
}

bool packed_unpack_field(const PackedField *field, const char *const *rows, Selection selection,
                         Datum *values, bool *nulls)
{
    PackedField own = *field;
    bool has_nulls = value_by_reference(own.type) ? load_selected(own, 0, rows, selection, values)
                     : own.width == 8             ? load_selected(own, 8, rows, selection, values)
                     : own.width == 4             ? load_selected(own, 4, rows, selection, values)
                                      : load_selected(own, own.width, rows, selection, values);

    for (int i = 0; has_nulls && i < selection.count; i++) {
        int place = selection_row(&selection, i);

        nulls[place] = packed_is_null(&own, rows[place]);
    }
    return has_nulls;
}

void packed_unpack(const RowFormat *format, const char *base, const Size *offsets, int count,
                   Datum *const *values, bool *const *nulls)
{
    const char *rows[PACKED_BATCH_ROWS];

    for (int first = 0; first < count; first += PACKED_BATCH_ROWS) {
        Selection all = {Min(PACKED_BATCH_ROWS, count - first), NULL};

        for (int i = 0; i < all.count; i++)
            rows[i] = base + offsets[first + i];
        for (int f = 0; f < format->count; f++)
            if (!packed_unpack_field(&format->fields[f], rows, all, values[f] + first,
                                     nulls[f] + first))
                memset(nulls[f] + first, false, all.count);
    }
}
