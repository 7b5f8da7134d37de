/*
 * While a hash join reads its outer plan it is in batch 0, and each inner tuple lies in a bucket,
 * in a skew bucket or in the file of a later batch. This file alone knows those structures.
 */
#include "postgres.h"

#include "executor/hashjoin.h"
#include "miscadmin.h"

#include "query/planner/core_hashtable.h"

bool core_hashtable_is_whole(HashJoinTable table)
{
    return table->curbatch == 0 && (table->parallel_state == NULL || table->nbatch == 1);
}

static void visit_chain(HashJoinTuple tuple, TupleVisitor visit, void *arg)
{
    for (; tuple != NULL; tuple = tuple->next.unshared) {
        CHECK_FOR_INTERRUPTS();
        visit(HJTUPLE_MINTUPLE(tuple), arg);
    }
}

static void visit_shared_chain(dsa_area *area, dsa_pointer next, TupleVisitor visit, void *arg)
{
    while (DsaPointerIsValid(next)) {
        HashJoinTuple tuple = dsa_get_address(area, next);

        CHECK_FOR_INTERRUPTS();
        visit(HJTUPLE_MINTUPLE(tuple), arg);
        next = tuple->next.shared;
    }
}

static void check_file(bool condition)
{
    if (!condition)
        ereport(ERROR,
                (errcode(ERRCODE_IO_ERROR), errmsg("could not read a batch of a hash join")));
}

/* The file holds each tuple after its hash. Reading it through leaves it at its end again. */
static void visit_file(BufFile *file, TupleVisitor visit, void *arg)
{
    uint32 header[2];
    size_t got;

    check_file(BufFileSeek(file, 0, 0, SEEK_SET) == 0);
    while ((got = BufFileRead(file, header, sizeof(header))) != 0) {
        check_file(got == sizeof(header));

        MinimalTuple tuple = palloc(header[1]);
        size_t rest = header[1] - sizeof(uint32);

        CHECK_FOR_INTERRUPTS();
        tuple->t_len = header[1];
        check_file(BufFileRead(file, (char *)tuple + sizeof(uint32), rest) == rest);
        visit(tuple, arg);
        pfree(tuple);
    }
}

void core_hashtable_visit(HashJoinTable table, TupleVisitor visit, void *arg)
{
    if (table->parallel_state != NULL) {
        for (int i = 0; i < table->nbuckets; i++)
            visit_shared_chain(table->area, dsa_pointer_atomic_read(&table->buckets.shared[i]),
                               visit, arg);
        return;
    }
    for (int i = 0; i < table->nbuckets; i++)
        visit_chain(table->buckets.unshared[i], visit, arg);
    for (int i = 0; table->skewEnabled && i < table->nSkewBuckets; i++)
        visit_chain(table->skewBucket[table->skewBucketNums[i]]->tuples, visit, arg);
    for (int batch = 1; batch < table->nbatch; batch++)
        if (table->innerBatchFile[batch] != NULL)
            visit_file(table->innerBatchFile[batch], visit, arg);
}
