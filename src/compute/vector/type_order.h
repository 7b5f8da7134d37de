/*
 * What is known of how a type orders its values. A stamp names the order in which bounds or sorted
 * rows were stored, so that they are ignored after a change of type, of collation, or of the
 * library behind the collation.
 */
#ifndef APPEND_DELTA_VECTOR_TYPE_ORDER_H
#define APPEND_DELTA_VECTOR_TYPE_ORDER_H

/*
 * A hash of the type's default btree ordering, of what the collation does, and of its actual
 * version. It is never 0, holds no OID that pg_upgrade changes, and is cached.
 */
extern uint32 type_order_stamp(Oid type, Oid collation);

/* The same for the type's default hash function. */
extern uint32 type_order_hash_stamp(Oid type, Oid collation);

/* Whether a collation orders strings as memcmp() does. */
extern bool type_order_is_bytewise(Oid collation);

/* Whether a type's default ordering is that of its Datums as signed integers. */
extern bool type_order_is_integer(Oid type);

/* Whether it is one of the three integer types, which compare with each other as their Datums do.
 */
extern bool type_order_is_plain_integer(Oid type);

/* Whether strings are equal only if their bytes are. The collation may be invalid. */
extern bool type_order_is_deterministic(Oid collation);

#endif
