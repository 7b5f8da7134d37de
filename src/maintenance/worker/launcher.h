/* Background maintenance: a launcher, and workers that it starts where the queue has jobs. */
#ifndef APPEND_DELTA_WORKER_LAUNCHER_H
#define APPEND_DELTA_WORKER_LAUNCHER_H

/* Sets up all of it, with the reports of progress and history. */
extern void launcher_init(void);

#endif
