/* Bounds the waits for buffer pins of code that cannot be told not to wait. */
#ifndef APPEND_DELTA_VACUUM_PIN_TIMEOUT_H
#define APPEND_DELTA_VACUUM_PIN_TIMEOUT_H

/*
 * Runs the work in a subtransaction. Returns false, having rolled that back, if another backend
 * kept a page pinned for more than a moment. Any other error is passed on.
 */
extern bool pin_timeout_try(void (*work)(void *arg), void *arg);

#endif
