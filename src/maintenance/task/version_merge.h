/*
 * Folds the history of each key on its way from a rewrite's sorter to its splitter, so that every
 * result stays the same whatever rows the key has elsewhere or gets later.
 */
#ifndef APPEND_DELTA_TASK_VERSION_MERGE_H
#define APPEND_DELTA_TASK_VERSION_MERGE_H

#include "maintenance/task/segment_splitter.h"
#include "maintenance/policy/table_state.h"

typedef struct VersionMerge VersionMerge;

/*
 * Extends `key`, which is the table's, to the order in which the fold takes records.
 * It allocates in the current memory context, now and later.
 */
extern VersionMerge *version_merge_create(TableState *state, Piece *const *inputs, int count,
                                          const RowFields *fields, RowOrder *key,
                                          SegmentSplitter *splitter);

extern void version_merge_add(VersionMerge *merge, const char *record);
extern void version_merge_finish(VersionMerge *merge);

/* Whether it has kept nothing so far for the sake of rows that it does not hold. */
extern bool version_merge_is_complete(const VersionMerge *merge);

#endif
