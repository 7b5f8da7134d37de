/* The shared memory holds the counters, and after them the queue if processes divide the work. */
#include "postgres.h"

#include "access/parallel.h"

#include "query/scan/parallel_scan.h"
#include "query/scan/scan_counters.h"
#include "query/scan/vector_scan.h"

Size parallel_scan_size(VectorScan *scan)
{
    if (!scan->divides_work)
        return sizeof(ScanCounters);
    vector_scan_list_entries(scan);
    return sizeof(ScanCounters) + morsel_queue_size(&scan->own_queue);
}

void parallel_scan_attach(VectorScan *scan, void *shared)
{
    if (scan->counters != NULL)
        scan->counters = shared;
    if (scan->divides_work) {
        morsel_queue_attach(&scan->queue, (ScanCounters *)shared + 1);
        scan->is_shared = true;
    }
}

void parallel_scan_init(VectorScan *scan, void *shared)
{
    scan_counters_init(shared);
    if (scan->divides_work)
        morsel_queue_copy(&scan->own_queue, (ScanCounters *)shared + 1);
    parallel_scan_attach(scan, shared);
}

void parallel_scan_reset(VectorScan *scan)
{
    if (scan->is_shared)
        morsel_queue_reset(&scan->queue);
}

void parallel_scan_shutdown(VectorScan *scan)
{
    ScanCounters *shared = scan->counters;

    if (IsParallelWorker())
        return;
    if (shared != NULL && shared != &scan->own_counters) {
        scan->counters = &scan->own_counters;
        for (int i = 0; i < SCAN_COUNTERS; i++)
            pg_atomic_fetch_add_u64(&scan->counters->values[i],
                                    (int64)pg_atomic_read_u64(&shared->values[i]));
    }
    if (scan->is_shared) {
        vector_scan_end(scan);
        scan->is_shared = false;
        scan->queue = scan->own_queue;
        scan->position = scan->queue.header->count;
    }
}
