/* Resolves the columns and expressions that options name, and checks that they can serve. */
#ifndef APPEND_DELTA_RELATION_OPTION_COLUMNS_H
#define APPEND_DELTA_RELATION_OPTION_COLUMNS_H

#include "storage/relation/option_expression.h"
#include "storage/relation/option_list.h"
#include "storage/relation/table_options.h"

/* What column names are resolved against. */
typedef struct ColumnScope {
    TupleDesc desc;
    bool strict;
    List *expressions;    /* found so far */
    AttrNumber unordered; /* as TableOptions.unordered_column */
} ColumnScope;

/* Writes the numbers of up to `max` OptionItems. Unless strict, it leaves out the unfit. */
extern int option_columns_resolve(ColumnScope *scope, DefElem *option, List *items,
                                  AttrNumber *columns, int max);

/* For options that have a key. */
extern uint32 option_columns_key_stamp(const ColumnScope *scope, const TableOptions *options);

#endif
