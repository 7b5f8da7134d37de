/* Draws the shape of a column first and its values second. */
#include "postgres.h"

#include <math.h>

#include "generate.h"

#define LONGEST_STRING 300000

typedef enum IntegerShape {
    SHAPE_UNIFORM,
    SHAPE_SKEWED,
    SHAPE_RISING,
    SHAPE_STRIDE,
    SHAPE_EXTREMES,
    INTEGER_SHAPES
} IntegerShape;

typedef enum StringShape {
    SHAPE_NOISE,
    SHAPE_WORDS,
    SHAPE_PATHS,
    SHAPE_ZEROS_AND_ESCAPES,
    SHAPE_BOILERPLATE,
    STRING_SHAPES
} StringShape;

static uint64 random_bits(int bits)
{
    return bits == 0 ? 0 : random_word() >> (64 - bits);
}

int random_row_count(int limit)
{
    static const int edges[] = {1, 2, 7, 8, 9, 17, 2047, 2048, 2049, 4096, 8192, SEGMENT_MAX_ROWS};
    int rows = one_in(2) ? edges[random_below(lengthof(edges))] : 1 + (int)random_bits(14);

    return Min(rows, limit);
}

Datum make_varlena(const void *bytes, size_t length)
{
    bool is_short = length + VARHDRSZ_SHORT <= VARATT_SHORT_MAX && one_in(2);
    char *value = (char *)codec_alloc(length + (is_short ? 2 : VARHDRSZ)) + is_short;

    if (is_short)
        SET_VARSIZE_SHORT(value, length + VARHDRSZ_SHORT);
    else
        SET_VARSIZE(value, length + VARHDRSZ);
    memcpy(VARDATA_ANY(value), bytes, length);
    return PointerGetDatum(value);
}

Datum make_numeric(int64 value, int scale)
{
    enum {
        WHOLE = 5,
        DIGITS = 10
    }; /* of base 10000 */
    char text[4 * DIGITS + 1];
    uint16 words[1 + DIGITS] = {0};
    int first = 1;
    int last = DIGITS;

    snprintf(text, sizeof(text), "%0*llu", 4 * WHOLE + scale,
             value < 0 ? -(unsigned long long)value : (unsigned long long)value);
    for (int i = 0; i < 4 * DIGITS; i++)
        words[1 + i / 4] = words[1 + i / 4] * 10 + (i < 4 * WHOLE + scale ? text[i] - '0' : 0);
    while (first <= last && words[first] == 0)
        first++;
    while (first <= last && words[last] == 0)
        last--;
    words[first - 1] =
        0x8000 | (value < 0 ? 0x2000 : 0) | scale << 7 | (value == 0 ? 0 : (WHOLE - first) & 0x7F);
    return make_varlena(&words[first - 1], (last - first + 2) * sizeof(uint16));
}

static uint64 next_offset(IntegerShape shape, int bits, uint64 previous)
{
    static const uint64 extremes[] = {0, 1, PG_UINT64_MAX, PG_INT64_MAX, (uint64)PG_INT64_MIN};

    switch (shape) {
    case SHAPE_UNIFORM:
        return random_bits(bits);
    case SHAPE_SKEWED:
        return one_in(8) ? random_bits(bits) : 0;
    case SHAPE_RISING:
        return previous + random_bits(bits / 2);
    case SHAPE_STRIDE:
        return previous - bits;
    default:
        return extremes[random_below(lengthof(extremes))];
    }
}

static void fill_integers(Datum *values, int rows)
{
    IntegerShape shape = random_below(INTEGER_SHAPES);
    int bits = (int)random_below(one_in(2) ? 65 : 17);
    uint64 base = one_in(2) ? 0 : random_bits((int)random_below(65)) - random_bits(8);
    uint64 step = one_in(3) ? 1 + random_bits((int)random_below(40)) : 1;
    uint64 outliers = one_in(3) ? 1 + random_bits(11) : 0;
    uint64 offset = 0;

    for (int i = 0; i < rows; i++) {
        offset = next_offset(shape, bits, offset);
        values[i] = base + step * offset;
        if (outliers && one_in(outliers))
            values[i] += step * (random_bits(31) - (1 << 30));
        if (one_in(20000))
            shape = random_below(INTEGER_SHAPES);
    }
}

static Datum float_datum(double value, ValueClass class)
{
    float single = (float)value;
    int32 single_bits;
    int64 bits;

    memcpy(&single_bits, &single, sizeof(single));
    memcpy(&bits, &value, sizeof(value));
    return (Datum)(class == VALUE_FLOAT4 ? single_bits : bits);
}

static void fill_floats(Datum *values, int rows, ValueClass class)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0, 5e-324, 3e38, M_PI};
    double divisor = pow(10, (double)random_below(8));
    uint64 odd_ones = one_in(2) ? 1 + random_bits((int)random_below(12)) : 0;

    fill_integers(values, rows);
    if (one_in(8))
        return;
    for (int i = 0; i < rows; i++) {
        values[i] = float_datum((double)(int64)values[i] / divisor, class);
        if (odd_ones && one_in(odd_ones))
            values[i] = one_in(4) ? random_word()
                                  : float_datum(specials[random_below(lengthof(specials))], class);
    }
}

/* Near misses: what no scaled integer gives back must be kept as bytes. */
static Datum odd_numeric(int64 value, int scale)
{
    static const uint16 forms[][3] = {
        {0xC000},       {0xD000},           {0xA000},       {0x8001},          {0x8000, 0, 5},
        {0x8000, 5, 0}, {0x8000, 10000, 1}, {0x803F, 1, 1}, {0x8080, 1, 1234}, {0x0002, 0, 7}};
    const uint16 *form = forms[random_below(lengthof(forms))];

    if (one_in(3))
        return make_numeric(value, (scale + 1) % DECIMAL_MAX_SCALE);
    return make_varlena(form, (form[1] || form[2] ? 3 : 1) * sizeof(uint16));
}

static void fill_numerics(Datum *values, int rows)
{
    int scale = (int)random_below(one_in(2) ? 3 : DECIMAL_MAX_SCALE + 1);
    int odd_row = one_in(4) ? (int)random_below(rows) : -1;

    fill_integers(values, rows);
    for (int i = 0; i < rows; i++)
        values[i] = (i == odd_row ? odd_numeric : make_numeric)((int64)values[i], scale);
}

/* May write some bytes past the length. */
static void fill_text(char *text, size_t length, StringShape shape)
{
    static const char *const words[] = {"the ", "of ",   "bucket ", "a",    "segment, ",    "\n",
                                        "né ",  "7421 ", "marks ",  "tail", "reclustering "};

    for (size_t i = 0; i < length;) {
        if (shape == SHAPE_WORDS && !one_in(100))
            i += snprintf(text + i, 64, "%s", words[random_below(lengthof(words))]);
        else if (shape == SHAPE_PATHS)
            i += snprintf(text + i, 64, "/srv/volume%d/files/%x", (int)random_bits(2),
                          (unsigned)random_bits(16));
        else if (shape == SHAPE_ZEROS_AND_ESCAPES)
            text[i++] = one_in(3) ? '\xff' : '\0';
        else if (shape == SHAPE_BOILERPLATE && !one_in(200))
            text[i] = (char)(i * i / 3), i++;
        else
            text[i++] = (char)random_word();
    }
}

static void fill_strings(Datum *values, int rows, ValueType type)
{
    static char text[LONGEST_STRING + 64];
    StringShape shape = random_below(STRING_SHAPES);
    size_t budget = 2000000 / rows;
    size_t least = one_in(2) ? 0 : random_bits(6);
    size_t spread = 1 + random_bits((int)random_below(14));
    int long_row = one_in(8) ? (int)random_below(rows) : -1;

    for (int i = 0; i < rows; i++) {
        size_t length = least + random_below(Min(spread, budget));

        if (type.class == VALUE_FIXED)
            length = type.length;
        else if (i == long_row)
            length = random_below(LONGEST_STRING);
        fill_text(text, length, shape);
        values[i] = type.class == VALUE_FIXED
                        ? PointerGetDatum(memcpy(codec_alloc(length), text, length))
                        : make_varlena(text, length);
    }
}

static size_t value_size(Datum value, ValueType type)
{
    return type.length > 0 ? (size_t)type.length : VARSIZE_ANY(DatumGetPointer(value));
}

/* Makes the column draw on few values, or hold runs. Long values are left to occur once. */
static void repeat_values(Datum *values, int rows, ValueType type)
{
    uint64 distinct = 1 + random_bits((int)random_below(16));
    uint64 run = one_in(2) ? 1 : 1 + random_bits((int)random_below(13));
    bool skewed = one_in(2);

    for (int i = (int)Min(distinct, (uint64)rows); i < rows; i++) {
        Datum value = !one_in(run) ? values[i - 1]
                                   : values[skewed && !one_in(10) ? 0 : random_below(distinct)];

        if (value_size(value, type) < (size_t)8000000 / rows)
            values[i] = value;
    }
}

/* The value of a NULL is made one that must not be followed. */
static bool *random_nulls(Datum *values, int rows)
{
    bool *nulls = codec_alloc(rows);
    uint64 rarity = 1 + random_bits((int)random_below(14));
    bool usual = one_in(2);

    for (int i = 0; i < rows; i++) {
        if (one_in(10000))
            usual = !usual;
        nulls[i] = one_in(rarity) != usual;
        if (nulls[i])
            values[i] = random_word();
    }
    return nulls;
}

static ValueType random_type(ValueClass class, int rows)
{
    static const int16 integer_lengths[] = {1, 2, 4, 8, 8, 8};
    static const int16 fixed_lengths[] = {1, 6, 12, 16, 64, 9000};

    if (class == VALUE_INTEGER)
        return (ValueType){class, integer_lengths[random_below(lengthof(integer_lengths))]};
    if (class == VALUE_FIXED)
        return (ValueType){class,
                           fixed_lengths[random_below(lengthof(fixed_lengths) - (rows > 99))]};
    return (ValueType){class, class == VALUE_FLOAT4 ? 4 : class == VALUE_FLOAT8 ? 8 : -1};
}

Column random_column(ValueClass class, int rows)
{
    ValueType type = random_type(class, rows);
    Datum *values = codec_alloc(rows * sizeof(Datum));

    if (class == VALUE_INTEGER)
        fill_integers(values, rows);
    else if (class == VALUE_NUMERIC)
        fill_numerics(values, rows);
    else if (value_by_reference(type))
        fill_strings(values, rows, type);
    else
        fill_floats(values, rows, class);
    if (one_in(2))
        repeat_values(values, rows, type);
    for (int i = 0; i < rows && !value_by_reference(type); i++) {
        int unused_bits = 64 - 8 * type.length;

        values[i] = (Datum)((int64)(values[i] << unused_bits) >> unused_bits);
    }
    return (Column){type, rows, values, one_in(3) ? random_nulls(values, rows) : NULL};
}
