/* Queues the tables that a transaction has written, when it ends. */
#ifndef APPEND_DELTA_WORKER_COMMIT_NOTIFY_H
#define APPEND_DELTA_WORKER_COMMIT_NOTIFY_H

extern void wakeup_init(void);

/* Queues a census of a database when this transaction commits. */
extern void wakeup_census_on_commit(Oid database);

/* Call it after COMMIT PREPARED and ROLLBACK PREPARED. */
extern void wakeup_prepared_ended(void);

/* Says that it is not known what the transactions that are prepared by now have written. */
extern void wakeup_distrust_prepared(void);

#endif
