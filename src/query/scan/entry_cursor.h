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

typedef struct Tally {
    pg_atomic_uint64 counters[SCAN_COUNTERS];
} Tally;

typedef struct Cursor {
    Source *source;
    VectorInput input;
    MemoryContext context; /* holds the next four; NULL until an entry is opened */
    Reader *reader;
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
} Cursor;

struct Source {
    PlanState *parent;
    Relation rel;
    List *quals;
    Bitmapset *columns;      /* needed of the rows that pass */
    Bitmapset *qual_columns; /* needed to filter */
    MemoryContext context;
    ZoneView *view;
    Pruner *pruner;
    List *reached;    /* operands that a row is known to reach in this scan: see reach.h */
    Reader *searcher; /* while it looks for such a row */
    List *key_filters;
    Resolver *resolver; /* NULL in append mode */
    KeySieve *sieve;    /* of the resolver, or NULL */
    Cursor cursor;

    bool may_stop_early; /* its reader may not take all rows: see demand.h */
    bool defers_columns; /* few of the rows that pass will have their columns decoded */
    bool divides_work;   /* among the processes of a parallel query, given shared memory */
    bool is_shared;      /* the agenda is in that memory */
    Agenda own_agenda;
    Agenda agenda;
    Tally own_tally;
    Tally *tally;       /* NULL unless EXPLAIN ANALYZE is counting */
    bool hides_rows;    /* the tally must tell of no row but those returned: see security.h */
    HTAB *entry_places; /* by slot, for that; NULL until it is needed */

    bool started;
    bool rescanned;
    int position;   /* the entry reached: from -1 to their count */
    bool helping;   /* every entry is claimed, and what is left is the rest of others' */
    uint64 claimed; /* vectors of a shared entry that are this process's to read */
};

extern void cursor_init(Cursor *cursor, Source *source);

/* Frees the cursor's buffers. It can be opened again. */
extern void cursor_release(Cursor *cursor);

/* For the end of one scan, and the start of the next. */
extern void cursor_finish(Cursor *cursor);
extern void cursor_rescan(Cursor *cursor);

/* Opens an entry that source_admit() has just let through. False if it is pruned after all. */
extern bool cursor_open(Cursor *cursor, int entry, QualSet proven);

/* Opens an entry without pruning, to fetch rows that are known to pass. */
extern void cursor_reopen(Cursor *cursor, int entry);

/* Moves to a vector, and returns its rows that are visible and pass the quals. */
extern Selection cursor_read(Cursor *cursor, int vector);

/*
 * If the source may stop early, those include rows whose quals could raise an error. Its reader
 * then asks this about each row as it gets to it.
 */
extern bool cursor_passes(Cursor *cursor, int row);

/* Moves to a vector without filtering or counting it, as reader_visit() does. */
extern Rows *cursor_seek(Cursor *cursor, int vector);

extern const Vector *cursor_column(Cursor *cursor, AttrNumber column, const Selection *needed);

/* The plain numbers of the columns that expressions read; all of them for a whole-row Var. */
extern Bitmapset *source_columns_of(Node *expressions, Index varno, TupleDesc descriptor);

/* Reads nothing yet, and lives in the current memory context. */
extern Source *source_create(ScanState *parent, const ScanPlan *plan, Bitmapset *columns);
extern void source_rescan(Source *source);
extern void source_end(Source *source);

/* One call for each parallel callback of a custom node. Without them a source works alone. */
extern Size source_shared_size(Source *source);
extern void source_shared_init(Source *source, void *shared);
extern void source_shared_reset(Source *source);
extern void source_shared_attach(Source *source, void *shared);
extern void source_shutdown(Source *source);

extern char *source_deparse(Source *source, Node *expression, List *ancestors, ExplainState *es);

/* Lists the entries, at the start of a scan. Later calls do nothing. */
extern void source_start(Source *source);

/* Ends the reading of this scan. */
extern void source_finish(Source *source);

/* False if an entry is pruned by bucket or by zone map. Otherwise the view is left on it. */
extern bool source_admit(Source *source, int entry, QualSet *proven);

/* Admits an entry, opens it in the cursor and counts it. False if it is pruned. */
extern bool source_open(Source *source, Cursor *cursor, int entry);

/* Counts an entry as read or as pruned, and its bucket with it. */
extern void source_count_entry(Source *source, int entry, bool read);

static inline void source_count(Source *source, Counter counter, int64 amount)
{
    if (source->tally != NULL && !source->hides_rows)
        pg_atomic_fetch_add_u64(&source->tally->counters[counter], amount);
}

/*
 * Where rows are hidden, those two count nothing. Every entry then counts as pruned from the start
 * of the scan, until one of its rows is returned.
 */
extern void source_count_start(Source *source);
extern void source_count_returned(Source *source, int entry, int64 rows);
extern void source_count_returned_row(Source *source, RowId row);

/* The vector after (1) or before (-1) the current one, in any entry, that has rows which pass. */
extern bool source_step(Source *source, int direction, Selection *rows);

#endif
