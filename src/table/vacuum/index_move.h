/* Gives the rows that have moved their index entries, under the keys that they had. */
#ifndef APPEND_DELTA_VACUUM_INDEX_MOVE_H
#define APPEND_DELTA_VACUUM_INDEX_MOVE_H

#include "nodes/execnodes.h"

#include "storage/page/directory.h"

typedef struct IndexMove {
    Relation rel;
    const Entry *inputs; /* with their forwarding maps */
    int input_count;
    const Entry *outputs;
    int output_count;
    void (*poll)(void);
} IndexMove;

/* Raises an error rather than store a key that it knows to differ from the row's old one. */
extern void index_move_run(const IndexMove *move);

#endif
