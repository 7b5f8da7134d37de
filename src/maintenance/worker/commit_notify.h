/* Queues the tables that a transaction has written, when it ends. */
#ifndef APPEND_DELTA_WORKER_COMMIT_NOTIFY_H
#define APPEND_DELTA_WORKER_COMMIT_NOTIFY_H

#include "access/xact.h"

extern void commit_notify_init(void);
extern void commit_notify_at_xact(XactEvent event);

/* Queues all tables of a database when this transaction commits. */
extern void commit_notify_queue_database(Oid database);

/* Call it after COMMIT PREPARED and ROLLBACK PREPARED. */
extern void commit_notify_prepared_ended(void);

/* Says that it is not known what the transactions that are prepared by now have written. */
extern void commit_notify_distrust_prepared(void);

#endif
