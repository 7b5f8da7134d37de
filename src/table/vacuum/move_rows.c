/*
 * Moves rows to new segments under live writers. The steps, in order:
 *
 * 1. Write the new segments, whose xmin is the move, and log where each row came from.
 * 2. For each input, publish its forwarding map along with its xmax. From then on writers mark
 *    both places (see row_lock.c), so the marks made before are all that is left to copy.
 * 3. Index the new segments.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "storage/segment/forward_map.h"
#include "storage/segment/tail.h"
#include "table/dml/row_lock.h"
#include "table/vacuum/index_move.h"
#include "table/read/row_totals.h"
#include "table/vacuum/move_rows.h"
#include "table/read/visibility.h"

/* Origins beyond this many wait in a temporary file. */
#define ORIGINS_IN_MEMORY SEGMENT_MAX_ROWS

struct RowMove {
    Relation rel;
    TableOptions options;
    TransactionId xid;
    CommandId cid;
    TransactionId horizon;
    Size budget;
    void (*poll)(void);
    MemoryContext memory;
    int input_count;
    Entry *inputs;
    int output_count;
    int output_room;
    Entry *outputs;
    RowId *last_origins; /* of the newest output; those of the others are in the file */
    BufFile *origins;
};

/*
 * COPY FREEZE hides that a row is ours. It must stay where it is all the same: a deferred check of
 * uniqueness takes a row that has left its place for a deleted one.
 */
static bool inserter_is_open(TransactionId xmin, TransactionId raw_xmin)
{
    return xid_state(xmin) == XID_RUNNING || TransactionIdIsCurrentTransactionId(raw_xmin);
}

bool move_rows_can_move(Relation rel, const Entry *entry)
{
    PGAlignedBlock copy;

    if (entry->state != ENTRY_SEALED || xid_state(entry->xmax) != XID_ABORTED)
        return false;
    if (entry->kind == ENTRY_SEGMENT)
        return (entry->flags & ENTRY_REWRITTEN) ||
               (xid_state(entry->xmin) == XID_COMMITTED &&
                !inserter_is_open(entry->xmin, entry_raw_xmin(entry)));
    for (int page = 0; page < entry->tail_pages; page++) {
        int rows = tail_copy_page(rel, entry, page, copy.data);

        for (int i = 0; i < rows; i++) {
            const TailRow *row = tail_page_row(copy.data, i);

            if (inserter_is_open(row->xmin, tail_row_raw_xmin(row)))
                return false;
        }
    }
    return true;
}

RowMove *move_rows_begin(Relation rel, const Entry *inputs, int count, Size memory,
                         void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta move", ALLOCSET_DEFAULT_SIZES);
    MemoryContext old = MemoryContextSwitchTo(context);
    RowMove *move = palloc0(sizeof(RowMove));

    move->rel = rel;
    options_get(rel, &move->options);
    move->horizon = GetOldestNonRemovableTransactionId(rel);
    move->xid = GetCurrentTransactionId();
    move->cid = GetCurrentCommandId(true);
    move->budget = memory;
    move->poll = poll;
    move->memory = context;
    move->input_count = count;
    move->inputs = memcpy(palloc(count * sizeof(Entry)), inputs, count * sizeof(Entry));
    move->output_room = 16;
    move->outputs = palloc(move->output_room * sizeof(Entry));
    move->last_origins = palloc(ORIGINS_IN_MEMORY * sizeof(RowId));
    MemoryContextSwitchTo(old);
    return move;
}

void move_rows_read(RowMove *move, int input, EntryReader *reader)
{
    Entry *entry = &move->inputs[input];
    uint64 generation = entry->generation;

    if (!directory_get(move->rel, entry->slot, entry) || entry->generation != generation ||
        xid_state(entry->xmax) != XID_ABORTED)
        elog(ERROR, "an input of a move was retired by someone else");
    entry_reader_open(reader, entry);
}

static void remember_origins(RowMove *move, const RowId *origins, int rows)
{
    MemoryContext old = MemoryContextSwitchTo(move->memory);

    if (move->output_count > 0) {
        if (move->origins == NULL)
            move->origins = BufFileCreateTemp(false);
        BufFileWrite(move->origins, move->last_origins,
                     move->outputs[move->output_count - 1].rows * sizeof(RowId));
    }
    memcpy(move->last_origins, origins, rows * sizeof(RowId));
    if (move->output_count == move->output_room) {
        move->output_room *= 2;
        move->outputs = repalloc(move->outputs, move->output_room * sizeof(Entry));
    }
    MemoryContextSwitchTo(old);
}

Entry move_rows_write(RowMove *move, const SegmentRows *rows, const RowId *origins,
                      const SegmentPlacement *placement)
{
    Entry entry = {.kind = ENTRY_SEGMENT,
                   .flags = ENTRY_REWRITTEN | placement->flags,
                   .xmin = move->xid,
                   .cmin = move->cid,
                   .arrival = placement->arrival,
                   .credit = placement->credit,
                   .bucket = placement->bucket,
                   .run = placement->run};
    SegmentRows moved = *rows;

    moved.horizon = move->horizon;
    segment_writer_store(move->rel, &move->options, &moved, &entry);
    remember_origins(move, origins, rows->rows);
    move->outputs[move->output_count++] = entry;
    return entry;
}

/* The destinations of the rows of some consecutive inputs. */
typedef struct Inversion {
    int first;
    int end;
    Destination **destinations; /* by input, counted from `first` */
} Inversion;

static void invert_output(Inversion *inversion, const RowId *origins, uint32 rows, int output)
{
    for (uint32 position = 0; position < rows; position++) {
        int input = (int)row_slot(origins[position]);

        if (input >= inversion->first && input < inversion->end)
            inversion->destinations[input - inversion->first][row_position(origins[position])] =
                destination_make(output, position);
    }
}

/* Takes as many inputs from `first` on as memory allows, and reads the log of origins once. */
static Inversion invert(RowMove *move, int first)
{
    Inversion inversion = {first, first, palloc((move->input_count - first) * sizeof(void *))};
    RowId *origins = palloc(ORIGINS_IN_MEMORY * sizeof(RowId));
    int last = move->output_count - 1;
    Size used = 0;

    do {
        Size size = entry_positions(&move->inputs[inversion.end]) * sizeof(Destination);

        inversion.destinations[inversion.end++ - first] = palloc0(size);
        used += size;
    } while (inversion.end < move->input_count && used < move->budget / 2);

    if (move->origins && BufFileSeek(move->origins, 0, 0, SEEK_SET) != 0)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not rewind temporary file")));
    for (int output = 0; output < last; output++) {
        size_t size = move->outputs[output].rows * sizeof(RowId);

        move->poll();
        if (BufFileRead(move->origins, origins, size) != size)
            ereport(ERROR, (errcode_for_file_access(), errmsg("could not read temporary file")));
        invert_output(&inversion, origins, move->outputs[output].rows, output);
    }
    if (last >= 0)
        invert_output(&inversion, move->last_origins, move->outputs[last].rows, last);
    return inversion;
}

static void copy_marks(RowMove *move, const Entry *input, const ForwardMap *map)
{
    MarkStore store;
    MarkList list;

    /* Whoever holds this lock now may not have seen the map, and is done when we get it. */
    if (!marks_share(move->rel, input, &store))
        return;
    mark_list_init(&list);
    marks_of_slot(&store, true, &list);
    marks_unlock(&store);

    for (int i = 0; i < list.count; i++) {
        const Mark *mark = &list.marks[i];

        /* A segment that is being built can get a lock for a row that then never comes. */
        Destination to = mark->position < entry_positions(input) ? map->destinations[mark->position]
                                                                 : NO_DESTINATION;

        if (i % VECTOR_ROWS == 0)
            move->poll();
        if (to != NO_DESTINATION && row_lock_prune_mark(mark, NULL) == MARK_KEEP)
            row_lock_inherit(move->rel,
                             row_id(map->targets[destination_target(to)].slot, row_position(to)),
                             mark);
    }
    mark_list_free(&list);
}

static void retire_input(RowMove *move, Entry *input, const ForwardMap *map)
{
    BlockNumber forward = forward_write(move->rel, input, map);
    uint64 inserts = input->kind == ENTRY_TAIL ? row_totals_of_tail(move->rel, input) : 0;
    EntryEdit edit;
    Entry *entry = directory_edit(move->rel, input->slot, &edit);
    Entry before = *entry;

    entry_retire(entry, move->xid, move->cid, forward, inserts);
    directory_save(&edit);

    /* A failed move's map is freed here, or repeated failures would each leave one behind. */
    if (TransactionIdPrecedes(before.xmax, move->horizon))
        forward_free(move->rel, &before);
    *input = *entry;
    copy_marks(move, input, map);
}

void move_rows_finish(RowMove *move)
{
    MemoryContext old = MemoryContextSwitchTo(move->memory);
    MemoryContext pass =
        AllocSetContextCreate(move->memory, "append_delta forwarding", ALLOCSET_DEFAULT_SIZES);
    ForwardMap map = {move->output_count, palloc0(move->output_count * sizeof(ForwardTarget)),
                      NULL};

    for (int i = 0; i < move->output_count; i++) {
        map.targets[i].generation = move->outputs[i].generation;
        map.targets[i].slot = move->outputs[i].slot;
    }
    MemoryContextSwitchTo(pass);
    for (int input = 0; input < move->input_count;) {
        Inversion inversion = invert(move, input);

        for (; input < inversion.end; input++) {
            move->poll();
            map.destinations = inversion.destinations[input - inversion.first];
            retire_input(move, &move->inputs[input], &map);
        }
        MemoryContextReset(pass);
    }
    if (move->origins)
        BufFileClose(move->origins);
    index_move_run(&(IndexMove){move->rel, move->inputs, move->input_count, move->outputs,
                                move->output_count, move->poll});
    MemoryContextSwitchTo(old);
    MemoryContextDelete(move->memory);
    CommandCounterIncrement();
}
