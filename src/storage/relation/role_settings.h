/* The settings that a role's sessions start with, as far as a function's result can depend on them.
 */
#ifndef APPEND_DELTA_RELATION_ROLE_SETTINGS_H
#define APPEND_DELTA_RELATION_ROLE_SETTINGS_H

/* Call it before a process connects to a database and takes on its settings. */
extern void role_settings_note_server_values(void);

/* Puts the role's settings for this database in place of the session's, for the GUC nest level. */
extern void role_settings_apply(Oid role);

/* The value that is stored for exactly this pair, or NULL. InvalidOid stands for all. */
extern const char *role_settings_stored(Oid database, Oid role, const char *name);

#endif
