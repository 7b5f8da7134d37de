/*
 * Decides which reads append_delta.final = off applies to: the scans of a query by which the
 * session's role reads all of a table with its own rights. Every other read stays resolved.
 */
#ifndef APPEND_DELTA_MERGEREAD_FINAL_SETTING_H
#define APPEND_DELTA_MERGEREAD_FINAL_SETTING_H

#include "executor/execdesc.h"
#include "executor/tuptable.h"
#include "nodes/pathnodes.h"

/* append_delta.final */
extern bool final_setting;

extern void final_setting_init(void);

/* Keep the planner from trusting constraints, which a hidden row that is older may break. */
extern int final_setting_begin_planning(void);
extern void final_setting_relation_info(RelOptInfo *rel);
extern void final_setting_end_planning(int level);

/* If the first returns true, the setting is off for this query: call the second once it starts. */
extern bool final_setting_before_start(QueryDesc *query, int flags);
extern void final_setting_show_stored_rows(QueryDesc *query);

/* Keeps a query to its leader if workers would decide otherwise than it did at its start. */
extern void final_setting_before_run(QueryDesc *query);

/* Brackets each part of a query's execution, on errors too. The caller provides the frame. */
typedef struct QueryFrame {
    const PlannedStmt *plan;
    const struct QueryFrame *outer;
} QueryFrame;

extern void final_setting_enter_query(QueryFrame *frame, const QueryDesc *query);
extern void final_setting_leave_query(const QueryFrame *frame);

/* Tracks calls of the functions that views and the definitions of tables and domains use. */
extern bool final_setting_watches_function(Oid function);
extern void final_setting_enter_function(Oid function);
extern void final_setting_leave_function(void);

/* Whether the scan that fills this slot shows history. It is known once its query has started. */
extern bool final_setting_is_off_for(const TupleTableSlot *slot);

#endif
