/* What a row contributes to an index. */
#ifndef APPEND_DELTA_DML_INDEX_INSERT_H
#define APPEND_DELTA_DML_INDEX_INSERT_H

#include "nodes/execnodes.h"

#include "table/read/entry_reader.h"

typedef struct IndexInsertState {
    IndexInfo *info;
    EState *estate;
    ExprState *predicate;
    TupleTableSlot *slot;
    Bitmapset *columns; /* that the index reads; NULL for all */
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
} IndexInsertState;

/*
 * Like BuildIndexInfo(), but past the relation cache, which has SQL functions inlined under the
 * search_path of whoever asked first.
 */
extern IndexInfo *index_insert_describe(Relation index);

extern void index_insert_begin(IndexInsertState *state, Relation rel, IndexInfo *info);

/*
 * Computes the values for a row of the reader's vector, whose TID is then in the slot. False if
 * the index's predicate leaves it out.
 */
extern bool index_insert_form(IndexInsertState *state, EntryReader *reader, int row);
extern void index_insert_end(IndexInsertState *state);

/* The type of one of the values, counted from 0. The index may store another. */
extern Oid index_insert_type(const IndexInsertState *state, int column);

/* Hashes the bytes of the first values, the same whether they are compressed or not. */
extern uint32 index_insert_digest(TupleDesc desc, int count, const Datum *values,
                                  const bool *nulls);

/* Adds every stored row of some new segments to an index, with no check of uniqueness. */
extern void index_insert_add_moved_rows(Relation rel, Relation index, IndexInfo *info,
                                        const Entry *entries, int count, void (*poll)(void));

/* Adds the live rows of some new segments to every index, which checks them as any insert's. */
extern void index_insert_add_new_rows(Relation rel, const Entry *entries, int count);

#endif
