/* The database's time zone: that of a new session whose role and client choose none. */
#ifndef APPEND_DELTA_POLICY_DATABASE_TIMEZONE_H
#define APPEND_DELTA_POLICY_DATABASE_TIMEZONE_H

extern void timezone_init(void);

/* Shares this process's zone as the server's. For the launcher, which has no role or database. */
extern void timezone_publish(void);

/* Sets TimeZone to the database's, until the caller's GUC nest level ends. */
extern void timezone_use_database(void);

#endif
