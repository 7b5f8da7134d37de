/* A scan locks before it reads: then it finds a writer's rows, or the writer finds its lock. */
#include "postgres.h"

#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "table/write/scan_entries.h"
#include "table/write/writer_flush.h"

void scan_entries_prepare(Relation rel, Snapshot snapshot)
{
    writer_flush_visible(rel, snapshot);
    if (IsMVCCSnapshot(snapshot))
        PredicateLockRelation(rel, snapshot);
}

EntrySnapshot *scan_entries_read(Relation rel, Snapshot snapshot)
{
    scan_entries_prepare(rel, snapshot);
    return entry_snapshot_with_conflicts(rel, snapshot);
}
