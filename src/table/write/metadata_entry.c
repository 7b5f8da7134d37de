/* Writes and retires notes. */
#include "postgres.h"

#include "access/xact.h"

#include "table/write/metadata_entry.h"

Entry metadata_entry_write(Relation rel, EntryKind kind, uint32 bucket, const NewPart *parts,
                           int count)
{
    Entry entry = {.kind = kind,
                   .state = ENTRY_BUILDING,
                   .xmin = GetCurrentTransactionId(),
                   .cmin = GetCurrentCommandId(true),
                   .bucket = bucket};

    directory_add(rel, &entry);
    segment_write(rel, &entry, parts, count);
    directory_seal(rel, &entry);
    return entry;
}

void metadata_entry_retire(Relation rel, const Entry *note)
{
    TransactionId xid = GetCurrentTransactionId();
    CommandId cid = GetCurrentCommandId(true);
    EntryEdit edit;
    Entry *stored = directory_edit(rel, note->slot, &edit);

    stored->xmax = xid;
    stored->cmax = cid;
    directory_save(&edit);
}

void metadata_entry_copy(Relation from, Relation to, const Entry *note)
{
    Segment *segment = segment_open(from, note);
    int count;
    const Part *stored = segment_parts(segment, &count);
    NewPart *parts = palloc(count * sizeof(NewPart));

    for (int i = 0; i < count; i++)
        parts[i] = segment_copy_part(segment, &stored[i]);
    metadata_entry_write(to, note->kind, note->bucket, parts, count);
    segment_close(segment);
}
