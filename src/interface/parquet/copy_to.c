/*
 * A table is exported as a query on it, so privileges and policies are the executor's business. The
 * top of the plan is read as a stream, and forms no tuple if it has vectors.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/copy.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "interface/parquet/copy_channel.h"
#include "interface/parquet/copy_to.h"
#include "query/exec/stream.h"
#include "storage/relation/fixed_settings.h"

typedef struct Export {
    QueryDesc *query;
    TupleDesc desc;
    const ExportOptions *options;
    Exporter *exporter;
    ExecProcNodeMtd run_top;
    uint64 rows;
} Export;

/* Passes the export to export_all(), which has only its plan node for an argument. */
static Export *starting;

static Node *select_from(const CopyStmt *copy, Oid *relid)
{
    Relation rel = relation_openrv(copy->relation, AccessShareLock);
    SelectStmt *select = makeNode(SelectStmt);
    RangeVar *table = makeRangeVar(get_namespace_name(RelationGetNamespace(rel)),
                                   pstrdup(RelationGetRelationName(rel)), -1);
    ListCell *cell;

    foreach (cell, CopyGetAttnums(RelationGetDescr(rel), rel, copy->attlist)) {
        ResTarget *target = makeNode(ResTarget);
        ColumnRef *column = makeNode(ColumnRef);

        column->fields = list_make1(
            makeString(get_attname(RelationGetRelid(rel), (AttrNumber)lfirst_int(cell), false)));
        column->location = target->location = -1;
        target->val = (Node *)column;
        select->targetList = lappend(select->targetList, target);
    }
    table->inh = rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
    select->fromClause = list_make1(table);
    *relid = RelationGetRelid(rel);
    relation_close(rel, NoLock);
    return (Node *)select;
}

static Query *analyze(ParseState *parser, Node *source, const PlannedStmt *planned)
{
    RawStmt *raw = makeNode(RawStmt);

    raw->stmt = source;
    raw->stmt_location = planned->stmt_location;
    raw->stmt_len = planned->stmt_len;

    List *queries =
        pg_analyze_and_rewrite_fixedparams(raw, parser->p_sourcetext, NULL, 0, parser->p_queryEnv);
    Query *query = list_length(queries) == 1 ? linitial(queries) : NULL;

    if (!query || query->utilityStmt ||
        (query->commandType != CMD_SELECT && query->returningList == NIL))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("COPY TO needs one query that returns rows")));
    return query;
}

static TupleDesc describe(const Query *query)
{
    TupleDesc desc = ExecCleanTypeFromTL(query->commandType == CMD_SELECT ? query->targetList
                                                                          : query->returningList);

    if (desc->natts == 0)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("a Parquet file needs at least one column")));
    return desc;
}

/* Runs in place of the top node, and so within the executor's hooks and its parallel mode. */
static TupleTableSlot *export_all(PlanState *top)
{
    Export *export = starting;

    top->ExecProcNode = export->run_top;

    Stream *stream = stream_open(top);
    const JunkFilter *junk = top->state->es_junkFilter;
    const Vector **columns = palloc(export->desc->natts * sizeof(Vector *));
    Selection rows;

    while (stream_next(stream, &rows)) {
        for (int c = 0; c < export->desc->natts; c++)
            columns[c] = stream_column(stream, junk ? junk->jf_cleanMap[c] - 1 : c, &rows);
        exporter_add(export->exporter, columns, rows);
        export->rows += rows.count;
        pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, (int64) export->rows);
    }
    return NULL;
}

/* The footer waits for the triggers of a query that changes rows, which may yet fail. */
static void produce(ParquetSink sink, void *arg)
{
    Export *export = starting = arg;
    PlanState *top = export->query->planstate;

    export->exporter = exporter_create(export->desc, sink, export->options);
    export->run_top = top->ExecProcNode;
    top->ExecProcNode = export_all;
    compat_run_executor(export->query);
    ExecutorFinish(export->query);
    ExecutorEnd(export->query);
    exporter_finish(export->exporter);
}

static uint64 run_export(ParseState *parser, const CopyStmt *copy, const CopyOptions *options,
                         const PlannedStmt *planned)
{
    Oid relid = InvalidOid;
    Query *query = analyze(parser, copy->query ? copy->query : select_from(copy, &relid), planned);
    Export export = {.desc = describe(query), .options = &options->export};
    PlannedStmt *plan = pg_plan_query(query, parser->p_sourcetext, CURSOR_OPT_PARALLEL_OK, NULL);

    PushCopiedSnapshot(GetActiveSnapshot());
    UpdateActiveSnapshotCommandId();
    export.query = CreateQueryDesc(plan, parser->p_sourcetext, GetActiveSnapshot(), InvalidSnapshot,
                                   None_Receiver, NULL, parser->p_queryEnv, 0);
    ExecutorStart(export.query, 0);
    pgstat_progress_start_command(PROGRESS_COMMAND_COPY, relid);
    pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_TO);
    copy_channel_report(copy);
    copy_channel_send(copy, export.desc->natts, produce, &export);
    pgstat_progress_end_command();
    FreeQueryDesc(export.query);
    PopActiveSnapshot();
    return export.rows;
}

/* As in any format, COPY of a table never shows the history of a merge mode. */
uint64 parquet_copy_to(ParseState *parser, const CopyStmt *copy, const CopyOptions *options,
                       const PlannedStmt *planned)
{
    if (copy->query)
        return run_export(parser, copy, options, planned);

    int level = fixed_settings_begin_with("append_delta.final", "on");

    uint64 rows = run_export(parser, copy, options, planned);

    AtEOXact_GUC(true, level);
    return rows;
}
