/* Runs work whose failure the caller can get over. */
#ifndef APPEND_DELTA_RELATION_SUBTRANSACTION_H
#define APPEND_DELTA_RELATION_SUBTRANSACTION_H

/* Runs the work in a subtransaction. Returns NULL, or the error for which that was rolled back. */
extern ErrorData *subtransaction_try(void (*work)(void *arg), void *arg);

#endif
