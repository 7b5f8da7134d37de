/* string_agg() and array_agg() of distinct values, from the tallies of a term. */
#ifndef APPEND_DELTA_AGG_LISTING_H
#define APPEND_DELTA_AGG_LISTING_H

#include "agg/pipeline.h"

/* Reads the term's whole stage, and gives each group of the main one its results. */
extern void listing_add(Pipeline *pipeline, const Term *term);

#endif
