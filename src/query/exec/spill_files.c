/* Whichever process spills first makes the shared part of the exchange. */
#include "postgres.h"

#include "query/exec/spill_files.h"

/* The mark of files that one process has to itself. */
#define PRIVATE_FILES PG_UINT64_MAX

void spill_files_init(SpillFiles *files)
{
    pg_atomic_init_u64(&files->exchange, 0);
}

bool spill_files_are_used(SpillFiles *files)
{
    return pg_atomic_read_u64(&files->exchange) != 0;
}

static SharedExchange *find_shared(SpillFiles *files, Operator *op, int id)
{
    int participants = op->parallel->participants;
    AreaRef found = 0;
    AreaRef made = work_area_allocate(&op->area, exchange_shared_size(participants));

    exchange_shared_init(work_area_address(&op->area, made), participants, id);
    if (pg_atomic_compare_exchange_u64(&files->exchange, &found, made))
        return work_area_address(&op->area, made);
    work_area_free(&op->area, made);
    return work_area_address(&op->area, found);
}

Exchange *spill_files_open(SpillFiles *files, Operator *op, int id)
{
    MemoryContext caller = MemoryContextSwitchTo(operator_memory(op));
    Exchange *exchange;

    if (op->parallel) {
        ExchangePort port = {find_shared(files, op, id), &op->parallel->files, op->participant};

        exchange = exchange_open(&port, 0);
    } else {
        pg_atomic_write_u64(&files->exchange, PRIVATE_FILES);
        exchange = exchange_open(NULL, 0);
    }
    MemoryContextSwitchTo(caller);
    return exchange;
}
