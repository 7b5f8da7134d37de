/* Tells our tables from others. */
#ifndef APPEND_DELTA_RELATION_AM_IDENTITY_H
#define APPEND_DELTA_RELATION_AM_IDENTITY_H

#include "utils/rel.h"

#define ACCESS_METHOD_NAME "append_delta"

/* Our callbacks; set when the library is loaded. */
extern const struct TableAmRoutine *am_identity_routine;

static inline bool relation_is_append_delta(Relation rel)
{
    return rel->rd_tableam != NULL && rel->rd_tableam == am_identity_routine;
}

/* InvalidOid where the extension is not installed. */
extern Oid am_identity_access_method(void);

/* Needs no lock, and is false for a relation that does not exist or has no storage. */
extern bool relid_is_append_delta(Oid relid);

#endif
