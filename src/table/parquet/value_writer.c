/* PostgreSQL's types and values as Parquet's: see value_writer.h. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/arrayaccess.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "codec/base/cpu.h"
#include "table/parquet/leaf_value.h"
#include "table/parquet/value_writer.h"

/* The most that DuckDB, Spark and Arrow's usual type take. */
#define WIDEST_DECIMAL 38
#define INT32_DIGITS 9

/* Deeper rows are written as text, so that an array in one stays within the depth that we read. */
#define DEEPEST_STRUCT (PARQUET_MAX_DEPTH - 4 * MAXDIM)

typedef struct LeafChoice {
    Oid type;
    WrittenForm form;
    LeafType leaf;
} LeafChoice;

#define LEAF(physical_type, ...)                                                                   \
    {                                                                                              \
        .physical = PARQUET_##physical_type, __VA_ARGS__                                           \
    }

static const LeafChoice choices[] = {
    {BOOLOID, WRITTEN_WORD, LEAF(BOOLEAN)},
    {INT2OID, WRITTEN_WORD, LEAF(INT32, .annotation = ANNOTATION_INTEGER, .precision = 16)},
    {INT4OID, WRITTEN_WORD, LEAF(INT32)},
    {INT8OID, WRITTEN_WORD, LEAF(INT64)},
    {OIDOID, WRITTEN_WORD,
     LEAF(INT32, .annotation = ANNOTATION_INTEGER, .precision = 32, .is_unsigned = true)},
    {FLOAT4OID, WRITTEN_WORD, LEAF(FLOAT)},
    {FLOAT8OID, WRITTEN_WORD, LEAF(DOUBLE)},
    {DATEOID, WRITTEN_DATE, LEAF(INT32, .annotation = ANNOTATION_DATE)},
    {TIMEOID, WRITTEN_WORD, LEAF(INT64, .annotation = ANNOTATION_TIME)},
    {TIMESTAMPOID, WRITTEN_TIMESTAMP, LEAF(INT64, .annotation = ANNOTATION_TIMESTAMP)},
    {TIMESTAMPTZOID, WRITTEN_TIMESTAMP,
     LEAF(INT64, .annotation = ANNOTATION_TIMESTAMP, .is_utc = true)},
    {UUIDOID, WRITTEN_BYTES, LEAF(FIXED_BYTES, .length = 16, .annotation = ANNOTATION_UUID)},
    {BYTEAOID, WRITTEN_BYTES, LEAF(BYTE_ARRAY)},
    {TEXTOID, WRITTEN_TEXT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_STRING)},
    {VARCHAROID, WRITTEN_TEXT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_STRING)},
    {BPCHAROID, WRITTEN_TEXT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_STRING)},
    {JSONOID, WRITTEN_TEXT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_JSON)},
    {JSONBOID, WRITTEN_OUTPUT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_JSON)},
    {InvalidOid, WRITTEN_OUTPUT, LEAF(BYTE_ARRAY, .annotation = ANNOTATION_STRING)}};

static void init_leaf(ValueWriter *writer, SqlType type)
{
    LeafType *leaf = &writer->field->type;
    const LeafChoice *choice = choices;
    int precision;
    int scale;
    Oid output;
    bool is_varlena;

    while (OidIsValid(choice->type) && choice->type != type.oid)
        choice++;
    writer->form = choice->form;
    *leaf = choice->leaf;
    if (numeric_type_digits(type, &precision, &scale) && precision <= WIDEST_DECIMAL &&
        scale >= 0 && scale <= precision) {
        writer->form = WRITTEN_DECIMAL;
        *leaf = (LeafType){.physical = precision <= INT32_DIGITS          ? PARQUET_INT32
                                       : precision <= PARQUET_WORD_DIGITS ? PARQUET_INT64
                                                                          : PARQUET_FIXED_BYTES,
                           .length = sizeof(int128),
                           .annotation = ANNOTATION_DECIMAL,
                           .precision = precision,
                           .scale = scale};
    }
    getTypeOutputInfo(type.oid, &output, &is_varlena);
    fmgr_info(output, &writer->output);
}

static void init_at(ValueWriter *writer, ParquetField *field, SqlType type, int dimensions,
                    int depth);

static void add_children(ValueWriter *writer, FieldKind kind, int count)
{
    writer->form = kind == FIELD_LIST ? WRITTEN_LIST : WRITTEN_STRUCT;
    writer->field->kind = kind;
    writer->field->children = palloc0(count * sizeof(ParquetField));
    writer->children = palloc(count * sizeof(ValueWriter));
}

/* False for a composite without attributes, since a struct needs a leaf. */
static bool init_struct(ValueWriter *writer, Oid type, int depth)
{
    ParquetField *field = writer->field;
    TupleDesc desc = writer->composite = lookup_rowtype_tupdesc_copy(type, -1);

    add_children(writer, FIELD_STRUCT, desc->natts);
    for (int i = 0; i < desc->natts; i++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(desc, i);
        const char *name = NameStr(attribute->attname);
        int child = field->child_count;

        if (attribute->attisdropped)
            continue;
        field->children[child].name = pg_server_to_any(name, (int)strlen(name), PG_UTF8);
        init_at(&writer->children[child], &field->children[child],
                (SqlType){attribute->atttypid, attribute->atttypmod}, attribute->attndims,
                depth + 1);
        field->child_count++;
    }
    if (field->child_count == 0)
        field->kind = FIELD_LEAF;
    return field->child_count > 0;
}

static void init_at(ValueWriter *writer, ParquetField *field, SqlType type, int dimensions,
                    int depth)
{
    type = sql_type_base(type);
    *writer = (ValueWriter){.field = field, .converts_encoding = GetDatabaseEncoding() != PG_UTF8};
    get_typlenbyvalalign(type.oid, &writer->length, &writer->by_value, &writer->alignment);

    /* Unlike int2vector, a true array is its element's own. */
    Oid element = get_element_type(type.oid);
    bool is_array = OidIsValid(element) && get_array_type(element) == type.oid;

    if (is_array && depth < DEEPEST_STRUCT) {
        add_children(writer, FIELD_LIST, 1);
        writer->dimensions = Min(Max(dimensions, 1), MAXDIM);
        field->child_count = 1;
        field->children->name = "element";
        init_at(writer->children, field->children,
                writer->dimensions > 1 ? type : (SqlType){element, type.typmod},
                writer->dimensions - 1, writer->dimensions > 1 ? depth : depth + 2 * MAXDIM);
    } else if (get_typtype(type.oid) != TYPTYPE_COMPOSITE || depth >= DEEPEST_STRUCT ||
               !init_struct(writer, type.oid, depth)) {
        init_leaf(writer, type);
    }
}

void value_writer_init(ValueWriter *writer, ParquetField *field, SqlType type, int dimensions)
{
    init_at(writer, field, type, dimensions, 1);
}

bool value_writer_prints(const ValueWriter *writer)
{
    for (int i = 0; i < writer->field->child_count; i++)
        if (value_writer_prints(&writer->children[i]))
            return true;
    return writer->form == WRITTEN_OUTPUT;
}

static bool digits_fit(const char *digits, const LeafType *type)
{
    digits += *digits == '0';

    size_t whole = strcspn(digits, ".");
    const char *fraction = digits + whole + (digits[whole] == '.');
    const char *rest = fraction + strnlen(fraction, type->scale);

    return (int)whole <= type->precision - type->scale && rest[strspn(rest, "0")] == '\0';
}

/* Core does not hold a ready-made record to the modifiers of a column definition list. */
static int128 decimal_digits(ValueWriter *writer, Datum numeric)
{
    const LeafType *type = &writer->field->type;
    int128 limit = decimal_powers[Min(type->precision, DECIMAL_WIDE_DIGITS)];
    int128 number = 0;
    int scale = 0;

    if (numeric_to_wide_decimal(numeric, &number, &scale) && scale == type->scale &&
        number < limit && number > -limit)
        return number;

    const char *text = OutputFunctionCall(&writer->output, numeric);
    const char *at = text + (*text == '-');

    if (!isdigit((uint8)*at))
        ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                        errmsg("a decimal cannot be %s", text),
                        errhint("Cast the column to text or to double precision.")));
    if (!digits_fit(at, type))
        ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                        errmsg("%s has more digits than numeric(%d,%d)", text, type->precision,
                               type->scale),
                        errhint("Declare the column as numeric.")));
    for (number = 0; isdigit((uint8)*at); at++)
        number = number * 10 + (*at - '0');
    at += *at == '.';
    for (int i = 0; i < type->scale; i++)
        number = number * 10 + (*at ? *at++ - '0' : 0);
    return *text == '-' ? -number : number;
}

CPU_KERNEL(static, bool, shift_timestamps, (int64 * words, int count), (words, count))
{
    int64 overflows = 0;

    for (int i = 0; i < count; i++) {
        int64 word = words[i];

        overflows |= (word >= INFINITE_MICROS - EPOCH_MICROS) & (word != DT_NOEND);
        words[i] = word == DT_NOEND     ? INFINITE_MICROS
                   : word == DT_NOBEGIN ? -INFINITE_MICROS
                                        : word + EPOCH_MICROS;
    }
    return overflows == 0;
}

void value_writer_adjust_words(const ValueWriter *writer, int64 *words, int count)
{
    if (writer->form == WRITTEN_TIMESTAMP && !shift_timestamps(words, count))
        ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                        errmsg("a timestamp cannot be later than the year 294246")));
    for (int i = 0; writer->form == WRITTEN_DATE && i < count; i++)
        words[i] = words[i] == DATEVAL_NOEND     ? INFINITE_DAYS
                   : words[i] == DATEVAL_NOBEGIN ? -INFINITE_DAYS
                                                 : words[i] + EPOCH_DAYS;
    for (int i = 0; writer->field->type.is_unsigned && i < count; i++)
        words[i] = (uint32)words[i];
}

int64 value_writer_word(ValueWriter *writer, Datum value)
{
    if (writer->form == WRITTEN_DECIMAL)
        return (int64)decimal_digits(writer, value);

    int64 word = value_integer(value, writer->length);

    value_writer_adjust_words(writer, &word, 1);
    return word;
}

Bytes value_writer_encode(ValueWriter *writer, Datum value)
{
    if (writer->form == WRITTEN_DECIMAL) {
        int128 number = decimal_digits(writer, value);
        char *bytes = palloc(sizeof(int128));

        store_word(bytes, __builtin_bswap64((uint64)(number >> 64)));
        store_word(bytes + 8, __builtin_bswap64((uint64)number));
        return (Bytes){bytes, sizeof(int128)};
    }

    const char *text = OutputFunctionCall(&writer->output, value);

    text = pg_server_to_any(text, (int)strlen(text), PG_UTF8);
    return (Bytes){text, strlen(text)};
}

/* Where a value stands: how far the fields around it are defined, and which list it goes on. */
typedef struct Levels {
    uint32 definition;
    uint32 repetition;
} Levels;

static void add_absence(const ParquetField *field, LeafBuffer *buffers, Levels levels)
{
    for (int i = 0; i < field->leaf_count; i++)
        leaf_buffer_add_entry(&buffers[field->first_leaf + i], levels.definition,
                              levels.repetition);
}

static void add_value(ValueWriter *writer, LeafBuffer *buffers, Datum value, bool is_null,
                      uint32 repetition);

typedef struct ArrayWalk {
    array_iter items;
    int place;
    const int *lengths; /* of the dimensions */
} ArrayWalk;

static void add_items(ValueWriter *writer, LeafBuffer *buffers, ArrayWalk *walk, int dimension,
                      uint32 repetition)
{
    ValueWriter *child = writer->children;
    bool is_null;

    for (int i = 0; i < walk->lengths[dimension]; i++, repetition = writer->field->repeat_level) {
        if (writer->dimensions > 1) {
            add_items(child, buffers, walk, dimension + 1, repetition);
            continue;
        }
        CHECK_FOR_INTERRUPTS();

        Datum item = array_iter_next(&walk->items, &is_null, walk->place++, child->length,
                                     child->by_value, child->alignment);

        add_value(child, buffers, item, is_null, repetition);
    }
}

static void add_array(ValueWriter *writer, LeafBuffer *buffers, Datum value, uint32 repetition)
{
    ArrayType *array = DatumGetArrayTypeP(value);
    ArrayWalk walk = {.lengths = ARR_DIMS(array)};

    if (ARR_NDIM(array) == 0) {
        add_absence(writer->field, buffers, (Levels){writer->field->present_level, repetition});
        return;
    }
    if (ARR_NDIM(array) != writer->dimensions)
        ereport(ERROR, (errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                        errmsg("an array has %d dimensions, but its column is a list of depth %d",
                               ARR_NDIM(array), writer->dimensions),
                        errhint("Cast the column to text, or convert it with to_jsonb().")));
    for (int i = 0; i < ARR_NDIM(array); i++)
        if (ARR_LBOUND(array)[i] != 1)
            ereport(ERROR, (errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                            errmsg("a list cannot keep an array's lower bound of %d",
                                   ARR_LBOUND(array)[i]),
                            errhint("Cast the column to text, or take its slice [:].")));
    array_iter_setup(&walk.items, (AnyArrayType *)array);
    add_items(writer, buffers, &walk, 0, repetition);
}

static void add_composite(ValueWriter *writer, LeafBuffer *buffers, Datum value, uint32 repetition)
{
    HeapTupleHeader row = DatumGetHeapTupleHeader(value);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    TupleDesc desc = writer->composite;
    Datum *values = palloc(desc->natts * sizeof(Datum));
    bool *nulls = palloc(desc->natts);

    heap_deform_tuple(&tuple, desc, values, nulls);
    for (int i = 0, child = 0; i < desc->natts; i++)
        if (!TupleDescAttr(desc, i)->attisdropped)
            add_value(&writer->children[child++], buffers, values[i], nulls[i], repetition);
    pfree(values);
    pfree(nulls);
}

static void add_value(ValueWriter *writer, LeafBuffer *buffers, Datum value, bool is_null,
                      uint32 repetition)
{
    const ParquetField *field = writer->field;
    LeafBuffer *buffer = &buffers[field->first_leaf];

    if (is_null) {
        add_absence(field, buffers, (Levels){field->present_level - 1, repetition});
        return;
    }
    if (field->kind != FIELD_LEAF) {
        (field->kind == FIELD_LIST ? add_array : add_composite)(writer, buffers, value, repetition);
        return;
    }
    if (writer->length == -1)
        value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
    leaf_buffer_add_entry(buffer, field->present_level, repetition);
    if (leaf_is_word(&field->type)) {
        *leaf_buffer_add_words(buffer, 1) = value_writer_word(writer, value);
    } else {
        Bytes string = value_writer_string(writer, value);
        uint32 code;

        leaf_buffer_intern(buffer, &string, 1, &code);
        *leaf_buffer_add_codes(buffer, 1) = code;
    }
}

void value_writer_add(ValueWriter *writer, LeafBuffer *buffers, Datum value, bool is_null)
{
    add_value(writer, buffers, value, is_null, 0);
}
