/*
 * A bag keeps all the integers that each group is given. A group's last few are in its state, and
 * the others in blocks of a store, where they stay when states are exchanged and merged.
 */
#ifndef APPEND_DELTA_AGGFUNC_WORD_BAG_H
#define APPEND_DELTA_AGGFUNC_WORD_BAG_H

#include "compute/aggfunc/accumulator.h"
#include "compute/aggfunc/order_statistics.h"

/* Where a block is; its meaning is the store's. */
typedef struct BlockLink {
    uint64 words[2];
} BlockLink;

typedef struct BlockStore {
    /* Aligned room, which must be filled before the next call. */
    void *(*append)(struct BlockStore *store, Size bytes, BlockLink *link);

    /* The block lasts until the next call. */
    const void *(*read)(struct BlockStore *store, BlockLink link);
} BlockStore;

extern int64 word_bag_count(const Accumulator *bag, uint32 group);

/* Sets the values of picks that are in order. */
extern void word_bag_pick(const Accumulator *bag, uint32 group, Pick **picks, int count);

#endif
