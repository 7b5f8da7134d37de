/*
 * A stamp names the order in which bounds or sorted rows were stored, so that they are ignored
 * after a change of type, of collation, or of the library behind the collation.
 */
#ifndef APPEND_DELTA_VECTOR_TYPE_STAMP_H
#define APPEND_DELTA_VECTOR_TYPE_STAMP_H

/*
 * A hash of the type's default btree ordering, of what the collation does, and of its actual
 * version. It is never 0, holds no OID that pg_upgrade changes, and is cached.
 */
extern uint32 type_order_stamp(Oid type, Oid collation);

/* The same for the type's default hash function. */
extern uint32 type_order_hash_stamp(Oid type, Oid collation);

#endif
