/* The body of the metapage, for the files of storage/ that look past the Meta at its start. */
#ifndef APPEND_DELTA_PAGE_METAPAGE_H
#define APPEND_DELTA_PAGE_METAPAGE_H

#include "storage/page/meta.h"
#include "storage/page/page.h"

#define DIRECT_DIRECTORY_PAGES 1024
#define DIRECTORY_INDEX_PAGES 128

typedef struct MetaPage {
    Meta meta;
    BlockNumber directory[DIRECT_DIRECTORY_PAGES];
    BlockNumber directory_index[DIRECTORY_INDEX_PAGES]; /* pages that list the later ones */
} MetaPage;

/* Pins and locks the metapage; InvalidBuffer for an empty file. */
extern Buffer metapage_read(Relation rel, int lock);

#endif
