/*
 * Remembers which shared buffer last held a block, so that a scan need not search core's table of
 * buffers for each page. That table is scattered over memory which a new worker has yet to touch.
 */
#ifndef APPEND_DELTA_PAGE_BUFFER_HINT_H
#define APPEND_DELTA_PAGE_BUFFER_HINT_H

#include "storage/bufmgr.h"

extern void buffer_hint_init_module(void);

/* As ReadBufferExtended() for the main fork. */
extern Buffer buffer_hint_read(Relation rel, BlockNumber block, BufferAccessStrategy strategy);

/* Starts to load a page's ends and one byte of it into the processor. */
extern void buffer_hint_prefetch(Relation rel, BlockNumber block, size_t offset);

#endif
