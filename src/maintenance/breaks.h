/* Very short sleeps between very short stretches of a worker's work. */
#ifndef APPEND_DELTA_MAINTENANCE_BREAKS_H
#define APPEND_DELTA_MAINTENANCE_BREAKS_H

/*
 * Has this process take breaks for a while from now on, and returns the milliseconds that it has
 * spent in them since the last call. Does nothing on a system without the timer that it needs.
 */
extern double breaks_renew(void);

#endif
