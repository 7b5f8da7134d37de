/* Notes: directory entries that hold metadata instead of rows. They obey transactions. */
#ifndef APPEND_DELTA_WRITE_METADATA_ENTRY_H
#define APPEND_DELTA_WRITE_METADATA_ENTRY_H

#include "storage/segment/segment.h"

/* A note has the form of a segment with no rows; read it with segment_open(). */
extern Entry metadata_entry_write(Relation rel, EntryKind kind, uint32 bucket, const NewPart *parts,
                                  int count);

/* Its pages are freed once no snapshot sees it. */
extern void metadata_entry_retire(Relation rel, const Entry *note);

/* Writes the same note in another table. */
extern void metadata_entry_copy(Relation from, Relation to, const Entry *note);

#endif
