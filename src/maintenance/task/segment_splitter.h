/* The end of a rewrite: takes records in their final order, and cuts them into segments. */
#ifndef APPEND_DELTA_TASK_SEGMENT_SPLITTER_H
#define APPEND_DELTA_TASK_SEGMENT_SPLITTER_H

#include "compute/sort/row_format.h"
#include "table/vacuum/move_rows.h"

#define NO_FIELD (-1)

/* Which field of a record holds what. */
typedef struct RowFields {
    RecordFormat format;
    int *columns; /* by attribute, from 0; NO_FIELD for a dropped one */
    int hidden[HIDDEN_COLUMNS];
    int origin;   /* as swap_write() takes it */
    int phase;    /* merge modes: see mode_phases() */
    int position; /* on the curve */
} RowFields;

/* Says where a segment goes, given its first and last record. */
typedef Placement (*PlaceSegment)(void *arg, const char *first, const char *last);

typedef struct CutterTarget {
    Relation rel;
    Swap *swap;
    const RowFields *fields;
    int segment_rows;
    uint32 grid; /* 0 unless the records are in the order of a curve */
    PlaceSegment place;
    void *place_arg;
} CutterTarget;

typedef struct Cutter Cutter;

/* Allocates in the current memory context, now and later. */
extern Cutter *cutter_create(const CutterTarget *target);

extern void cutter_add(Cutter *cutter, const char *record);

/* Writes what is left, and returns how many rows were written in all. */
extern uint64 cutter_finish(Cutter *cutter);

/* The most of maintenance_work_mem that a cutter takes. */
extern Size cutter_memory(void);

/* Whether several times these rows, of so many bytes unencoded, would fit one segment's memory. */
extern bool cutter_has_much_room(Relation rel, uint32 rows, uint64 raw_bytes);

#endif
