/*
 * How the values of a type, under a collation, are compared, hashed and sorted. Zone maps, pruning,
 * hash tables, sorts and comparison kernels all choose their method from this one description.
 */
#ifndef APPEND_DELTA_VECTOR_TYPE_INFO_H
#define APPEND_DELTA_VECTOR_TYPE_INFO_H

#include "catalog/pg_attribute.h"
#include "fmgr.h"
#include "nodes/nodes.h"
#include "utils/sortsupport.h"

#include "codec/base/hashing.h"
#include "compute/vector/float_word.h"

/* What has to be looked at to compare two values. */
typedef enum CompareKind {
    COMPARE_NONE,    /* they cannot be compared */
    COMPARE_INTEGER, /* the Datum, as a signed integer */
    COMPARE_FLOAT,   /* float_order_key() */
    COMPARE_NUMERIC, /* the number, whatever its display scale */
    COMPARE_BYTES,   /* the bytes of a value by reference, as memcmp() does */
    COMPARE_PADDED,  /* the same without trailing spaces, for char(n) */
    COMPARE_FUNCTION /* only the type's own functions know */
} CompareKind;

/* It may be copied, and lasts as long as the memory context in which it was initialised. */
typedef struct TypeInfo {
    Oid type; /* with domains resolved */
    Oid collation;
    int16 length;
    bool by_value;

    /* These can differ: text under a language's collation is equal by bytes, as is an enum. */
    CompareKind equality;
    CompareKind order;

    /* Set by type_info_apply_typmod(): see fixed_decimal.h. */
    bool has_fixed_scale;
    int8 scale;

    /* Private. The functions are looked up on first use. */
    bool is_right_operand;
    Oid equality_operator;
    Oid order_operator;
    struct EqualityFunctions *functions;
    SortSupport sort;
    MemoryContext context;
} TypeInfo;

typedef enum OperandSide {
    LEFT_OPERAND,
    RIGHT_OPERAND
} OperandSide;

/* With the type's default equality and order. */
extern void type_info_init(TypeInfo *info, Oid type, Oid collation);

/*
 * With the equality of a hashable operator, and no order. For InvalidOid, values are equal when
 * their bytes are.
 */
extern void type_info_for_equality(TypeInfo *info, Oid type, Oid equality, Oid collation);

/*
 * The same for one operand of an operator that may take two types. Both sides get the same
 * CompareKind, and values that the operator finds equal get the same type_info_hash().
 */
extern void type_info_for_operand(TypeInfo *info, Oid type, Oid equality, Oid collation,
                                  OperandSide side);

/*
 * With the order of the "<" or ">" of any btree family, and no equality. The order is always that
 * of "<"; returns whether the operator is ">".
 */
extern bool type_info_for_ordering(TypeInfo *info, Oid type, Oid ordering, Oid collation);

/* Records that all values have the type modifier of this expression, if it has one. */
extern void type_info_apply_typmod(TypeInfo *info, const Node *expr);

/* The default order of a type that is not a domain, under the C collation. It reads no catalog. */
extern CompareKind type_builtin_order(Oid type);

static inline bool type_orders_as_integer(Oid type)
{
    return type_builtin_order(type) == COMPARE_INTEGER;
}

/* Whether it is int2, int4 or int8, which compare with each other as their Datums do. */
extern bool type_is_integer(Oid type);

/* What the encodings need to know of a column's type. */
extern ValueType value_type_of(const FormData_pg_attribute *attribute);

/* Whether equal values are sure to be the same bytes, unlike 1.0 and 1.00, or 0 and -0. */
static inline bool type_info_equal_is_identical(const TypeInfo *info)
{
    return info->equality == COMPARE_INTEGER || info->equality == COMPARE_BYTES ||
           info->has_fixed_scale;
}

/* Whether type_info_word() applies. */
static inline bool type_info_has_word(const TypeInfo *info)
{
    return info->equality == COMPARE_INTEGER || info->equality == COMPARE_FLOAT;
}

/*
 * The one Datum that stands for all values equal to this one. Even integers need it: functions
 * extend unsigned types, such as oid, with zeros, and tuples extend them with the sign.
 */
static inline uint64 type_info_word(const TypeInfo *info, Datum value)
{
    return info->equality == COMPARE_FLOAT ? float_canonical(value, info->length)
                                           : value_integer(value, info->length);
}

/* Reads a word at a time, whose last bytes are its highest. */
static inline Bytes bytes_unpadded(Bytes bytes)
{
    for (; bytes.length >= sizeof(uint64); bytes.length -= sizeof(uint64)) {
        uint64 others =
            load_word(bytes.data + bytes.length - sizeof(uint64)) ^ UINT64CONST(0x2020202020202020);

        if (others != 0)
            return (Bytes){bytes.data, bytes.length - __builtin_clzll(others) / 8};
    }
    while (bytes.length > 0 && bytes.data[bytes.length - 1] == ' ')
        bytes.length--;
    return bytes;
}

/* The bytes that COMPARE_BYTES or COMPARE_PADDED looks at, given the type's length. */
static inline Bytes compared_bytes(CompareKind kind, Datum value, int length)
{
    Bytes bytes = value_bytes(value, length);

    return kind == COMPARE_PADDED ? bytes_unpadded(bytes) : bytes;
}

/*
 * Values given to what follows are not NULL, compressed or external. A type's own functions may
 * leave garbage in the current memory context.
 */

/* Core's comparator, in the current memory context. It ignores direction and NULLs. */
extern struct SortSupportData *type_info_sort_support(const TypeInfo *info, bool abbreviate);

extern int type_info_compare_by_function(TypeInfo *info, Datum a, Datum b);
extern bool type_info_equal_by_function(TypeInfo *info, Datum a, Datum b);
extern uint64 type_info_hash_by_function(TypeInfo *info, Datum value);

static inline int integers_compare(int64 a, int64 b)
{
    return (a > b) - (a < b);
}

/* Negative, zero or positive. The order must not be COMPARE_NONE. */
static inline int type_info_compare(TypeInfo *info, Datum a, Datum b)
{
    CompareKind kind = info->order;

    if (kind == COMPARE_INTEGER)
        return integers_compare((int64)a, (int64)b);
    if (kind == COMPARE_BYTES || kind == COMPARE_PADDED)
        return bytes_compare(compared_bytes(kind, a, info->length),
                             compared_bytes(kind, b, info->length));
    if (kind == COMPARE_FLOAT)
        return integers_compare(float_order_key(a, info->length), float_order_key(b, info->length));
    return type_info_compare_by_function(info, a, b);
}

/* Whether they are the same bytes, and so equal under any equality. */
static inline bool type_info_identical(const TypeInfo *info, Datum a, Datum b)
{
    return info->by_value ? value_integer(a ^ b, info->length) == 0
                          : bytes_equal(value_bytes(a, info->length), value_bytes(b, info->length));
}

/* For two values of the type itself, so not for an operand of an operator across types. */
static inline bool type_info_equal(TypeInfo *info, Datum a, Datum b)
{
    CompareKind kind = info->equality;

    if (type_info_has_word(info))
        return type_info_word(info, a) == type_info_word(info, b);
    if (kind == COMPARE_BYTES || kind == COMPARE_PADDED)
        return bytes_equal(compared_bytes(kind, a, info->length),
                           compared_bytes(kind, b, info->length));
    return (kind == COMPARE_NUMERIC && type_info_identical(info, a, b)) ||
           type_info_equal_by_function(info, a, b);
}

/*
 * The hash of the numeric value / 10^scale, which need not be built for it. Equal numbers are the
 * same multiple of the smallest unit, even where that wraps around.
 */
static inline uint64 hash_of_decimal(int128 value, int scale)
{
    uint128 units = (uint128)value * (uint128)decimal_powers[DECIMAL_WIDE_DIGITS - scale];

    return hash_step(hash_step(HASH_SEED, (uint64)units), (uint64)(units >> 64));
}

extern uint64 hash_of_numeric(Datum numeric);

/* The same for equal values, in every process. It may change in any release: never store it. */
static inline uint64 type_info_hash(TypeInfo *info, Datum value)
{
    switch (info->equality) {
    case COMPARE_INTEGER:
        return hash_step(HASH_SEED, value_integer(value, info->length));
    case COMPARE_FLOAT:
        return hash_step(HASH_SEED, float_order_key(value, info->length));
    case COMPARE_NUMERIC:
        return hash_of_numeric(value);
    case COMPARE_BYTES:
    case COMPARE_PADDED:
        return hash_of_bytes(compared_bytes(info->equality, value, info->length));
    default:
        return type_info_hash_by_function(info, value);
    }
}

#endif
