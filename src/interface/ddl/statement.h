/*
 * The utility statement that is running. Object-access events note here which tables it has
 * touched, and the rules are checked when it ends: by then it may have mended what it broke.
 */
#ifndef APPEND_DELTA_DDL_STATEMENT_H
#define APPEND_DELTA_DDL_STATEMENT_H

#include "tcop/utility.h"

typedef struct Statement {
    /* The arguments of ProcessUtility(). */
    PlannedStmt *planned;
    const char *text;
    bool read_only;
    ProcessUtilityContext context;
    ParamListInfo params;
    QueryEnvironment *environment;
    DestReceiver *dest;
    QueryCompletion *completion;
    ProcessUtility_hook_type next; /* the next hook, or core */

    struct Statement *outer; /* the one that has called it, if any */
    MemoryContext memory;
    List *new_options;  /* for the table that it is about to create */
    List *touched;      /* OIDs of tables whose rules must be checked */
    List *arrived;      /* those of them that a publication may have come to cover */
    List *truncated;    /* see truncate.c */
    List *lost_columns; /* see columns.c */
} Statement;

/* The innermost one, or NULL. */
extern Statement *statement_current;

/* The parse tree, or NULL with no statement. It may belong to a cached plan: do not change it. */
extern Node *statement_tree(void);

/* Makes the parse tree a private copy, and returns it. */
extern Node *statement_edit(Statement *statement);

/* Hands the statement to the next hook, or to core. */
extern void statement_run(const Statement *statement);

/* Whether the current statement is an ALTER with this subcommand; on this column, if given. */
extern bool statement_alters(AlterTableType subcommand, const char *column);

/* Whether it, or any statement that has called it, changes the type of a column. */
extern bool statement_within_retyping(void);

extern void statement_touch(Oid relid);
extern void statement_note_arrival(Oid relid);

#endif
