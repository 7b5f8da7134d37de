/* Every hook and transaction callback through which the server calls this library. */
#ifndef APPEND_DELTA_INTERFACE_HOOKS_H
#define APPEND_DELTA_INTERFACE_HOOKS_H

extern void hooks_install(void);

#endif
