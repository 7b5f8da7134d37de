/*
 * Runs a table's code (index expressions, checks, comparators) with its owner's rights alone, and
 * with the settings that the owner's sessions start with.
 */
#ifndef APPEND_DELTA_RELATION_RUN_AS_OWNER_H
#define APPEND_DELTA_RELATION_RUN_AS_OWNER_H

#include "utils/relcache.h"

/* What run_as_owner_leave() goes back to. After an error, the abort does that. */
typedef struct Caller {
    Oid user;
    int security;
    int settings;
} Caller;

extern Caller run_as_owner_enter(Relation rel);
extern void run_as_owner_leave(Caller caller);

#endif
