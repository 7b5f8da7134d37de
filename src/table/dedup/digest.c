/* Values are taken by their bytes, detoasted, so a digest does not depend on their source. */
#include "postgres.h"

#include "common/cryptohash.h"
#include "common/sha2.h"
#include "fmgr.h"

#include "compat.h"
#include "table/dedup/digest.h"

struct RowDigest {
    TupleDesc desc;
    pg_cryptohash_ctx *hash;
    bool any;
    size_t waiting; /* small values are hashed many at a time */
    uint8 buffer[4096];
};

static void check(int result, pg_cryptohash_ctx *hash)
{
    if (result < 0)
        elog(ERROR, "could not compute a digest: %s", pg_cryptohash_error(hash));
}

static pg_cryptohash_ctx *start_hash(void)
{
    pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);

    check(pg_cryptohash_init(hash), hash);
    return hash;
}

static Digest end_hash(pg_cryptohash_ctx *hash, const void *last, size_t length)
{
    uint8 whole[PG_SHA256_DIGEST_LENGTH];
    Digest digest;

    check(pg_cryptohash_update(hash, last, length), hash);
    check(pg_cryptohash_final(hash, whole, sizeof(whole)), hash);
    pg_cryptohash_free(hash);
    memcpy(&digest, whole, sizeof(digest));
    return digest;
}

Digest digest_of_text(const char *text)
{
    return end_hash(start_hash(), text, strlen(text));
}

RowDigest *digest_begin(TupleDesc desc)
{
    RowDigest *rows = palloc0(sizeof(RowDigest));

    rows->desc = desc;
    rows->hash = start_hash();
    return rows;
}

static inline void add_bytes(RowDigest *rows, const void *bytes, size_t length)
{
    if (length <= sizeof(rows->buffer) - rows->waiting) {
        memcpy(rows->buffer + rows->waiting, bytes, length);
        rows->waiting += length;
        return;
    }
    check(pg_cryptohash_update(rows->hash, rows->buffer, rows->waiting), rows->hash);
    check(pg_cryptohash_update(rows->hash, bytes, length), rows->hash);
    rows->waiting = 0;
}

static void add_value(RowDigest *rows, const FormData_pg_attribute *column, Datum value)
{
    if (column->attlen > 0) {
        add_bytes(rows, column->attbyval ? (char *)&value : DatumGetPointer(value), column->attlen);
        return;
    }

    struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
    uint32 length = VARSIZE_ANY_EXHDR(plain);

    add_bytes(rows, &length, sizeof(length));
    add_bytes(rows, VARDATA_ANY(plain), length);
}

void digest_add_row(RowDigest *rows, const Datum *values, const bool *nulls)
{
    /* This byte counts rows that have no columns. */
    add_bytes(rows, "\n", 1);
    rows->any = true;
    for (int i = 0; i < rows->desc->natts; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(rows->desc, i);

        if (column->attisdropped || column->attgenerated)
            continue;
        add_bytes(rows, &nulls[i], 1);
        if (!nulls[i])
            add_value(rows, column, values[i]);
    }
}

bool digest_end(RowDigest *rows, Digest *digest)
{
    bool any = rows->any;

    *digest = end_hash(rows->hash, rows->buffer, rows->waiting);
    pfree(rows);
    return any;
}
