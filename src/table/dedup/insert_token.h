/* The setting append_delta.insert_token: which statements it reaches, and whose token it is. */
#ifndef APPEND_DELTA_DEDUP_INSERT_TOKEN_H
#define APPEND_DELTA_DEDUP_INSERT_TOKEN_H

#include "table/dedup/dedup_log.h"

typedef struct Token {
    const char *name;
    DedupKey key;
} Token;

extern void insert_token_init(void);

/* Around a call that may change the user. Entering has no effect if it fails. */
extern void insert_token_enter_function(Oid function_id);
extern void insert_token_leave_function(void);

/* Of a statement that starts now, in the current memory context. NULL if none reaches it. */
extern const Token *insert_token_current(void);

/* The same for a foreign key's action, which runs as the table's owner on the loader's behalf. */
extern const Token *insert_token_of_cascade(void);

#endif
