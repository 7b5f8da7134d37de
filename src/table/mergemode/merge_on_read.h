/*
 * Resolves a merge-mode table under a snapshot. A key's result is always one of its stored rows, so
 * resolution only hides rows, as deletes do: see reader_set_veil().
 */
#ifndef APPEND_DELTA_MERGEMODE_MERGE_ON_READ_H
#define APPEND_DELTA_MERGEMODE_MERGE_ON_READ_H

#include "table/write/merge_rules.h"
#include "table/read/entry_reader.h"

/*
 * Narrows a resolution to the keys that are wanted. It must pass all the rows of a key or none.
 * Rows of other keys may then show or not.
 */
typedef struct KeySieve {
    /* A bit for each vector of a segment that may hold such a key. */
    uint64 (*vectors)(struct KeySieve *sieve, const Entry *entry);

    /* Those of the reader's rows that have one, until the next call. */
    Selection (*rows)(struct KeySieve *sieve, Reader *reader, const Selection *rows);
} KeySieve;

typedef struct Resolver Resolver;

/*
 * NULL in append mode. It lives in a child of the current memory context, and reads nothing until
 * it is first used. The sieve may be NULL.
 */
extern Resolver *resolver_create(Relation rel, Snapshot snapshot, KeySieve *sieve, int kilobytes);
extern void resolver_destroy(Resolver *resolver);

/*
 * Before its first use, a resolver may be told the slot of the scan that it serves, and then obeys
 * append_delta.final; or that every version which a cancel could uncover is to show. Both accept a
 * NULL resolver.
 */
extern void resolver_serve(Resolver *resolver, const TupleTableSlot *slot);
extern void resolver_show_versions(Resolver *resolver);

/* Forgets what it has found, and frees the memory and files that held it. */
extern void resolver_reset(Resolver *resolver);

/* Makes a reader that has the same snapshot hide what the resolver does. NULL changes nothing. */
extern void resolver_attach(Resolver *resolver, Reader *reader);

typedef struct KeyResult {
    RowId row;       /* that shows, or NO_ROW */
    uint64 sequence; /* of that row */
    uint64 reset;    /* of the last reset, or 0 */
    uint64 highest;  /* sequence number of any row of the key */
} KeyResult;

/*
 * Resolves a single key, for a resolver that serves no reader. False if the unresolved rows that
 * pass the sieve exceed memory; that cannot happen at the first call if they are all of this key.
 */
extern bool resolver_find(Resolver *resolver, const KeyBound *key, KeyResult *result);

#endif
