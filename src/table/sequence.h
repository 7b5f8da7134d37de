/*
 * Sequence numbers put the rows of a merge-mode table in the order of their insertion. A
 * transaction holds the numbers that it has taken until it ends, prepared or not.
 */
#ifndef APPEND_DELTA_TABLE_SEQUENCE_H
#define APPEND_DELTA_TABLE_SEQUENCE_H

#include "utils/relcache.h"

extern void sequence_init(void);

/* The first of so many consecutive numbers, for rows that the command inserts. */
extern uint64 sequence_take(Relation rel, CommandId cid, int count);

/*
 * The number for the command's resets. It lies above every row that its snapshot sees and below
 * every row that it inserts, so that an UPDATE which shifts keys does not void its own rows.
 */
extern uint64 sequence_for_resets(Relation rel, CommandId cid);

/* Forgets those numbers for this command and the later ones. */
extern void sequence_end_command(CommandId cid);

/* Every row with a lower number is committed by now, or never will be. */
extern uint64 sequence_horizon(Relation rel);

#endif
