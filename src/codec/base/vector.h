/*
 * Values in memory: the column that an encoder takes and the vector that a decoder gives.
 *
 * A value is a Datum as heap would return it. By-value types are sign-extended from their
 * length. By-reference types point at aligned bytes; a varlena may have a short header, and is
 * never compressed, external or expanded.
 */
#ifndef APPEND_DELTA_BASE_VECTOR_H
#define APPEND_DELTA_BASE_VECTOR_H

#define VECTOR_ROWS 2048
#define SEGMENT_ROW_BITS 17
#define SEGMENT_MAX_ROWS (1 << SEGMENT_ROW_BITS)
#define SEGMENT_MAX_VECTORS (SEGMENT_MAX_ROWS / VECTOR_ROWS)

/* What a codec may assume about a type. Every class is stored bit for bit. */
typedef enum ValueClass {
    VALUE_INTEGER, /* any by-value type but the floats */
    VALUE_FLOAT4,
    VALUE_FLOAT8,
    VALUE_NUMERIC,
    VALUE_VARLENA,
    VALUE_FIXED /* by reference, of fixed length */
} ValueClass;

typedef struct ValueType {
    ValueClass class;
    int16 length; /* pg_type.typlen */
} ValueType;

static inline bool value_by_reference(ValueType type)
{
    return type.class >= VALUE_NUMERIC;
}

/* One column of a segment, before it is encoded. */
typedef struct Column {
    ValueType type;
    int rows;
    const Datum *values; /* unspecified where the row is NULL */
    const bool *nulls;   /* or NULL when no row is */
} Column;

/* Some rows of a vector, in ascending order. */
typedef struct Selection {
    int count;
    const uint16 *rows; /* NULL stands for 0 to count - 1 */
} Selection;

static inline int selection_row(const Selection *selection, int i)
{
    return selection->rows ? selection->rows[i] : i;
}

/* One past the last row. */
static inline int selection_end(const Selection *selection)
{
    return selection->count > 0 ? selection_row(selection, selection->count - 1) + 1 : 0;
}

/* How many of the rows come before this one. The fewer are left out, the shorter the search. */
static inline int selection_rank(const Selection *selection, int row)
{
    int high = Min(row, selection->count);

    if (!selection->rows)
        return high;

    int rank = Min(high, Max(0, row - (selection_end(selection) - selection->count)));

    for (int left = high - rank; left > 0; left /= 2)
        rank += selection->rows[rank + (left - 1) / 2] < row ? (left + 1) / 2 : 0;
    return rank;
}

/* The distinct values (distinct by bytes) of a chunk. Entries may be decoded on first use. */
typedef struct Dictionary {
    uint64 id; /* never repeats within a process, so results per entry can be cached under it */
    uint32 count;
    const Datum *values; /* every entry, or NULL until dictionary_values() is called */
    const Datum *(*decode_all)(struct Dictionary *self);
    const Datum *(*decode_block)(struct Dictionary *self, uint32 first);
    void (*decode_some)(struct Dictionary *self, const uint32 *codes, int count, Datum *out);
    Datum (*decode_one)(struct Dictionary *self, uint32 code);

    /*
     * A chunk's own dictionary is in the order of memcmp, headers aside, and has these two, which
     * cost less than decoding it; any other leaves them NULL. find() counts the entries that come
     * before the bytes, and says whether the next one equals them. search() flags each entry of a
     * dictionary of varlenas that contains the bytes.
     */
    uint32 (*find)(struct Dictionary *self, const char *bytes, size_t length, bool *equal);
    void (*search)(struct Dictionary *self, const char *bytes, size_t length, bool *found);
} Dictionary;

/* The only source of ids, whoever builds the dictionary. */
extern uint64 dictionary_new_id(void);

/* Both results live as long as the dictionary. */
static inline const Datum *dictionary_values(Dictionary *dictionary)
{
    return dictionary->values ? dictionary->values : dictionary->decode_all(dictionary);
}

static inline Datum dictionary_value(Dictionary *dictionary, uint32 code)
{
    return dictionary->values ? dictionary->values[code] : dictionary->decode_one(dictionary, code);
}

/*
 * Up to VECTOR_ROWS entries from a multiple of that number on, until the next such call. A single
 * pass made in this way stays in the cache, and never holds the whole dictionary.
 */
static inline const Datum *dictionary_block(Dictionary *dictionary, uint32 first)
{
    return dictionary->values ? dictionary->values + first
                              : dictionary->decode_block(dictionary, first);
}

/* The entries of some codes, until the next such call or dictionary_block(). */
static inline void dictionary_gather(Dictionary *dictionary, const uint32 *codes, int count,
                                     Datum *out)
{
    if (!dictionary->values && dictionary->decode_some) {
        dictionary->decode_some(dictionary, codes, count, out);
        return;
    }
    for (int i = 0; i < count; i++) {
        out[i] = dictionary_value(dictionary, codes[i]);
        __builtin_prefetch(DatumGetPointer(out[i]));
        __builtin_prefetch(DatumGetPointer(out[i] + 56));
    }
}

typedef enum VectorForm {
    VECTOR_FLAT,       /* values[row] */
    VECTOR_CONSTANT,   /* values[0] in every row that is not NULL */
    VECTOR_DICTIONARY, /* entry codes[row] of the dictionary; by-reference types only */
    VECTOR_DECIMAL,    /* the numeric (int64) values[row] / 10^scale, of display scale `scale` */
    VECTOR_WIDE        /* values is an array of WideDecimal; only where each row has its scale */
} VectorForm;

/*
 * Up to VECTOR_ROWS values of one column. Arrays are indexed by row, not by place in a selection.
 * In a row that is NULL or was not asked for, values[row] is arbitrary and must not be followed
 * as a pointer. codes[row] is a valid code in every row that was asked for, NULL or not.
 */
typedef struct Vector {
    VectorForm form;
    int rows;
    const bool *nulls; /* or NULL when no row is */
    const Datum *values;
    const uint32 *codes;
    Dictionary *dictionary;
    int scale;
    bool bounded; /* integers and decimals: every value that is not NULL lies in [low, high] */
    int64 low;
    int64 high;
} Vector;

#define DECIMAL_MAX_SCALE 18

/* A wide decimal, such as a quotient, has up to this many digits, and at most this scale. */
#define DECIMAL_WIDE_DIGITS 32

/* The form of one in an array, which palloc() aligns to no more than 8 bytes. */
typedef int128 WideDecimal __attribute__((aligned(8)));

/* Ten to the power of each index. */
extern const int128 decimal_powers[DECIMAL_WIDE_DIGITS + 1];

/* Room for the numeric of any decimal. */
typedef struct DecimalBuffer {
    int64 words[3];
} DecimalBuffer;

/* The numeric that a decimal, wide or not, stands for, byte for byte, built in the buffer. */
extern Datum decimal_to_numeric(int128 value, int scale, DecimalBuffer *buffer);

/* The reverse, at the numeric's display scale. False if no decimal gives back the same bytes. */
extern bool numeric_to_decimal(Datum numeric, int64 *value, int *scale);
extern bool numeric_to_wide_decimal(Datum numeric, int128 *value, int *scale);

static inline bool vector_is_null(const Vector *vector, int row)
{
    return vector->nulls && vector->nulls[row];
}

/* The value of a row that is not NULL. The buffer is used for decimals alone. */
static inline Datum vector_datum(const Vector *vector, int row, DecimalBuffer *buffer)
{
    if (vector->form == VECTOR_FLAT)
        return vector->values[row];
    if (vector->form == VECTOR_DICTIONARY)
        return dictionary_value(vector->dictionary, vector->codes[row]);
    if (vector->form == VECTOR_DECIMAL)
        return decimal_to_numeric((int64)vector->values[row], vector->scale, buffer);
    return vector->values[0];
}

#endif
