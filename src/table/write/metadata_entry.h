/* Directory entries that hold metadata, such as summaries, instead of rows. They obey MVCC. */
#ifndef APPEND_DELTA_WRITE_METADATA_ENTRY_H
#define APPEND_DELTA_WRITE_METADATA_ENTRY_H

#include "storage/segment/segment.h"

/* The entry has the form of a segment with no rows; read it with segment_open(). */
extern Entry metadata_entry_write(Relation rel, EntryKind kind, uint32 bucket, const NewPart *parts,
                                  int count);

/* Its pages are freed once no snapshot sees it. */
extern void metadata_entry_retire(Relation rel, const Entry *metadata);

/* Writes the same metadata in another table. */
extern void metadata_entry_copy(Relation from, Relation to, const Entry *metadata);

#endif
