/* Finds the bases that cost a table more than sharing them saves. */
#include "postgres.h"

#include "access/relation.h"
#include "storage/bufmgr.h"

#include "table/clone/shared_file.h"

/* A table copies out of a base of which it uses less than this share, if that frees enough. */
#define LEAST_USED_SHARE 4
#define LEAST_WASTE ((uint64)8 * 1024 * 1024)

/* And out of the least used ones, while it has more than this many. */
#define MOST_BASES 16

typedef struct BaseUse {
    Oid base;
    uint64 bytes;
} BaseUse;

static int compare_uses(const void *a, const void *b)
{
    const BaseUse *left = a;
    const BaseUse *right = b;

    return (left->bytes < right->bytes) - (left->bytes > right->bytes);
}

static bool is_mostly_dead(const BaseUse *use)
{
    Relation base = relation_open(use->base, AccessShareLock);
    uint64 size = (uint64)RelationGetNumberOfBlocks(base) * BLCKSZ;

    relation_close(base, NoLock);
    return use->bytes * LEAST_USED_SHARE < size && size - use->bytes >= LEAST_WASTE;
}

List *shared_file_list_wasteful(const Entry *entries, int count)
{
    BaseUse *uses = palloc(count * sizeof(BaseUse));
    List *wasteful = NIL;
    int bases = 0;

    for (int i = 0; i < count; i++) {
        int use = 0;

        if (!OidIsValid(entries[i].base))
            continue;
        while (use < bases && uses[use].base != entries[i].base)
            use++;
        if (use == bases)
            uses[bases++] = (BaseUse){entries[i].base, 0};
        uses[use].bytes += entries[i].bytes;
    }
    qsort(uses, bases, sizeof(BaseUse), compare_uses);
    for (int use = 0; use < bases; use++)
        if (use >= MOST_BASES || is_mostly_dead(&uses[use]))
            wasteful = lappend_oid(wasteful, uses[use].base);
    pfree(uses);
    return wasteful;
}
