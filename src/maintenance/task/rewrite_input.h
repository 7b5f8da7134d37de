/* The start of a rewrite: reads some of a move's inputs, one after another, as batches of rows. */
#ifndef APPEND_DELTA_TASK_REWRITE_INPUT_H
#define APPEND_DELTA_TASK_REWRITE_INPUT_H

#include "maintenance/task/segment_splitter.h"
#include "maintenance/policy/curve_boundaries.h"

/* What the RewriteInputs of one rewrite share. */
typedef struct RewriteInputSource {
    RowMove *move;
    const RowFields *fields;
    const AttrNumber *columns; /* that each field is read from, or InvalidAttrNumber */
    const TableOptions *options;
    CurveBoundaries *boundaries; /* or NULL */
    void (*poll)(void);
} RewriteInputSource;

typedef struct RewriteInput RewriteInput;

/* `inputs` is a list of the move's input numbers. The reader is its own, under SnapshotSelf. */
extern RewriteInput *rewrite_input_create(const RewriteInputSource *source, List *inputs,
                                          EntryReader *reader);

/* The next rows, which last until the next call; NULL after the last. Takes a RewriteInput. */
extern const PackedBatch *rewrite_input_next(void *arg);

#endif
