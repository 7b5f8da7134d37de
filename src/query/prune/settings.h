/* The settings of the scan node. Results never depend on them. */
#ifndef APPEND_DELTA_PRUNE_SETTINGS_H
#define APPEND_DELTA_PRUNE_SETTINGS_H

extern bool scan_enabled;
extern bool scan_pruning_enabled;

#endif
