/* Switches to a table's owner and back. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "storage/relation/run_as_owner.h"
#include "storage/relation/role_settings.h"

Caller run_as_owner_enter(Relation rel)
{
    Caller caller;

    GetUserIdAndSecContext(&caller.user, &caller.security);
    SetUserIdAndSecContext(rel->rd_rel->relowner, caller.security | SECURITY_RESTRICTED_OPERATION);
    caller.settings = NewGUCNestLevel();
    role_settings_apply(rel->rd_rel->relowner);
    return caller;
}

void run_as_owner_leave(Caller caller)
{
    AtEOXact_GUC(false, caller.settings);
    SetUserIdAndSecContext(caller.user, caller.security);
}
