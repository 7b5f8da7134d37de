/*
 * The inside of a source, for the scan node's own ways of reading: a cursor has one entry open and
 * filters its vectors, in any order. A source has one cursor, and a merge adds more.
 */
#ifndef APPEND_DELTA_SCAN_ENTRY_CURSOR_H
#define APPEND_DELTA_SCAN_ENTRY_CURSOR_H

#include "query/prune/morsel_queue.h"
#include "query/planner/scan_plan.h"
#include "query/prune/prune.h"
#include "query/scan/vector_scan.h"
#include "table/mergemode/merge_on_read.h"
#include "compute/expr/filter.h"

typedef enum Counter {
    BUCKETS_READ,
    BUCKETS_PRUNED,
    SEGMENTS_READ,
    SEGMENTS_PRUNED,
    ROWS_READ,
    ROWS_REMOVED,
    SCAN_COUNTERS
} Counter;

typedef struct ScanCounters {
    pg_atomic_uint64 counters[SCAN_COUNTERS];
} ScanCounters;

typedef struct EntryCursor {
    VectorScan *source;
    VectorInput input;
    MemoryContext context; /* holds the next four; NULL until an entry is opened */
    EntryReader *reader;
    VectorFilter *filter;
    uint64 *decoded_in; /* for each column, the `visit` in which it was last decoded */
    uint16 *matching;   /* the rows that a join's key filters leave */

    int entry;       /* in the agenda, or NO_ENTRY */
    uint64 vectors;  /* that pruning left */
    bool all_proven; /* every qual holds in every stored row */
    QualSet proven[SEGMENT_MAX_VECTORS];
    QualSet skipped_quals; /* `skipped` as a word */
    Bitmapset *skipped;
    int vector;
    Rows *rows;     /* of that vector */
    bool undecided; /* some of them may yet fail the quals: see cursor_passes() */
    uint64 visit;
    int vectors_read; /* since the entry was opened; likewise the next */
    int vectors_passed;
} EntryCursor;

struct VectorScan {
    PlanState *parent;
    Relation rel;
    List *quals;
    Bitmapset *columns;      /* needed of the rows that pass */
    Bitmapset *qual_columns; /* needed to filter */
    MemoryContext context;
    ZoneCache *view;
    Pruner *pruner;
    List *reached;         /* operands that a row is known to reach in this scan: see reach.h */
    EntryReader *searcher; /* while it looks for such a row */
    List *key_filters;
    MergeOnRead *resolver; /* NULL in append mode */
    MergeKeyFilter *sieve; /* of the resolver, or NULL */
    EntryCursor cursor;

    bool may_stop_early; /* its reader may not take all rows: see demand.h */
    bool defers_columns; /* few of the rows that pass will have their columns decoded */
    bool divides_work;   /* among the processes of a parallel query, given shared memory */
    bool is_shared;      /* the agenda is in that memory */
    MorselQueue own_agenda;
    MorselQueue agenda;
    ScanCounters own_tally;
    ScanCounters *tally; /* NULL unless EXPLAIN ANALYZE is counting */
    bool hides_rows;     /* the tally must tell of no row but those returned: see security.h */
    HTAB *entry_places;  /* by slot, for that; NULL until it is needed */

    bool started;
    bool rescanned;
    int position;   /* the entry reached: from -1 to their count */
    bool helping;   /* every entry is claimed, and what is left is the rest of others' */
    uint64 claimed; /* vectors of a shared entry that are this process's to read */
};

extern void entry_cursor_init(EntryCursor *cursor, VectorScan *source);

/* Frees the cursor's buffers. It can be opened again. */
extern void entry_cursor_release(EntryCursor *cursor);

/* For the end of one scan, and the start of the next. */
extern void entry_cursor_finish(EntryCursor *cursor);
extern void entry_cursor_rescan(EntryCursor *cursor);

/* Opens an entry that vector_scan_admit() has just let through. False if it is pruned after all. */
extern bool entry_cursor_open(EntryCursor *cursor, int entry, QualSet proven);

/* Opens an entry without pruning, to fetch rows that are known to pass. */
extern void entry_cursor_reopen(EntryCursor *cursor, int entry);

/* Moves to a vector, and returns its rows that are visible and pass the quals. */
extern Selection entry_cursor_read(EntryCursor *cursor, int vector);

/*
 * If the source may stop early, those include rows whose quals could raise an error. Its reader
 * then asks this about each row as it gets to it.
 */
extern bool cursor_passes(EntryCursor *cursor, int row);

/* Moves to a vector without filtering or counting it, as entry_reader_visit() does. */
extern Rows *entry_cursor_seek(EntryCursor *cursor, int vector);

extern const Vector *entry_cursor_column(EntryCursor *cursor, AttrNumber column,
                                         const Selection *needed);

/* The plain numbers of the columns that expressions read; all of them for a whole-row Var. */
extern Bitmapset *vector_scan_columns_of(Node *expressions, Index varno, TupleDesc descriptor);

/* Reads nothing yet, and lives in the current memory context. */
extern VectorScan *vector_scan_create(ScanState *parent, const ScanPlan *plan, Bitmapset *columns);
extern void vector_scan_rescan(VectorScan *source);
extern void vector_scan_end(VectorScan *source);

/* One call for each parallel callback of a custom node. Without them a source works alone. */
extern Size vector_scan_shared_size(VectorScan *source);
extern void vector_scan_shared_init(VectorScan *source, void *shared);
extern void vector_scan_shared_reset(VectorScan *source);
extern void vector_scan_shared_attach(VectorScan *source, void *shared);
extern void vector_scan_shutdown(VectorScan *source);

extern char *vector_scan_deparse(VectorScan *source, Node *expression, List *ancestors,
                                 ExplainState *es);

/* Lists the entries, at the start of a scan. Later calls do nothing. */
extern void vector_scan_start(VectorScan *source);

/* Ends the reading of this scan. */
extern void vector_scan_finish(VectorScan *source);

/* False if an entry is pruned by bucket or by zone map. Otherwise the view is left on it. */
extern bool vector_scan_admit(VectorScan *source, int entry, QualSet *proven);

/* Admits an entry, opens it in the cursor and counts it. False if it is pruned. */
extern bool vector_scan_open(VectorScan *source, EntryCursor *cursor, int entry);

/* Counts an entry as read or as pruned, and its bucket with it. */
extern void vector_scan_count_entry(VectorScan *source, int entry, bool read);

static inline void vector_scan_count(VectorScan *source, Counter counter, int64 amount)
{
    if (source->tally != NULL && !source->hides_rows)
        pg_atomic_fetch_add_u64(&source->tally->counters[counter], amount);
}

/*
 * Where rows are hidden, those two count nothing. Every entry then counts as pruned from the start
 * of the scan, until one of its rows is returned.
 */
extern void source_count_start(VectorScan *source);
extern void source_count_returned(VectorScan *source, int entry, int64 rows);
extern void source_count_returned_row(VectorScan *source, RowId row);

/* The vector after (1) or before (-1) the current one, in any entry, that has rows which pass. */
extern bool vector_scan_step(VectorScan *source, int direction, Selection *rows);

#endif
