/* The rows of a build side, or of one partition of it, with their index and their match flags. */
#ifndef APPEND_DELTA_JOIN_JOIN_TABLE_H
#define APPEND_DELTA_JOIN_JOIN_TABLE_H

#include "query/join/join_index.h"
#include "query/join/join_keys.h"

/* What all the tables of one join have in common. */
typedef struct TableLayout {
    TupleDesc columns; /* the side's, and then the keys' word unless that is one of them */
    int side_width;
    int word_column;
    bool words_are_values;
    bool lists_rows;
    bool has_flags;
} TableLayout;

typedef struct SharedTable {
    BlockList rows;
    SharedIndex index;
    AreaRef flags;
    pg_atomic_uint32 next_block; /* for a pass that the processes share */
} SharedTable;

/* A process's view of one. */
typedef struct JoinTable {
    const TableLayout *layout;
    SharedTable *shared;
    const WorkArea *area;
    RowStore *store; /* NULL until it is opened */
    JoinIndex index;
    uint8 *flags; /* by id: whether the row has had a match */
} JoinTable;

extern void table_layout_init(TableLayout *layout, const JoinSpec *spec, const JoinKeys *keys,
                              TupleDesc side);

/* What the index and the flags will take for a block of so many rows. */
extern Size table_layout_overhead(const TableLayout *layout, int rows);

extern void shared_table_init(SharedTable *shared);

/* Whether ids are running out, whatever the budget. */
extern bool shared_table_is_full(SharedTable *shared);

/* Once every row is in the list. Later calls do nothing. */
extern void join_table_open_rows(JoinTable *table, Size dictionary_room, MemoryContext context);

/* By one process: plans the index and, if that gives true, others must help to build it. */
extern bool join_table_plan(JoinTable *table, int processes);

/* Once the index is built. */
extern void join_table_open_index(JoinTable *table);

extern void join_table_clear_flags(JoinTable *table);

/* The number of a block that no other process has claimed, or 0. */
extern int join_table_claim_block(JoinTable *table);

/* The first is for each process, and the second for the last of them. It leaves an empty table. */
extern void join_table_close(JoinTable *table);
extern void join_table_free(JoinTable *table);

#endif
