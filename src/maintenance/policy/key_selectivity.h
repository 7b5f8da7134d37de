/* Estimates what the clustering saves a filter on a key column. */
#ifndef APPEND_DELTA_POLICY_KEY_SELECTIVITY_H
#define APPEND_DELTA_POLICY_KEY_SELECTIVITY_H

#include "maintenance/policy/bucket_map.h"

/*
 * How well a key column prunes: the share of the segments' rows, from 0 to 1, that a filter for
 * one value of it has to read, averaged over values that are spread as the rows are.
 */
extern double key_selectivity(Relation rel, BucketMap *map, int key_column);

#endif
