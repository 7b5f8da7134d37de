/*
 * Moves rows to new segments under live writers. The steps, in order:
 *
 * 1. Write the new segments, whose xmin is the swap, and log where each row came from.
 * 2. For each input, publish its forwarding map along with its xmax. From then on writers mark
 *    both places (see claim.c), so the marks made before are all that is left to copy.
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
#include "table/read/entry_snapshot.h"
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

bool move_rows_can_move(Relation rel, const Entry *entry)
{
    PGAlignedBlock copy;

    if (entry->state != ENTRY_SEALED || xid_state(entry->xmax) != XID_ABORTED)
        return false;
    if (entry->kind == ENTRY_SEGMENT)
        return (entry->flags & ENTRY_REWRITTEN) || xid_state(entry->xmin) == XID_COMMITTED;
    for (int page = 0; page < entry->tail_pages; page++) {
        int rows = tail_copy_page(rel, entry, page, copy.data);

        for (int i = 0; i < rows; i++) {
            XidState status = xid_state(tail_page_row(copy.data, i)->xmin);

            if (status == XID_RUNNING || status == XID_OWN)
                return false;
        }
    }
    return true;
}

RowMove *move_rows_begin(Relation rel, const Entry *inputs, int count, Size memory,
                         void (*poll)(void))
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta swap", ALLOCSET_DEFAULT_SIZES);
    MemoryContext old = MemoryContextSwitchTo(context);
    RowMove *swap = palloc0(sizeof(RowMove));

    swap->rel = rel;
    options_get(rel, &swap->options);
    swap->horizon = GetOldestNonRemovableTransactionId(rel);
    swap->xid = GetCurrentTransactionId();
    swap->cid = GetCurrentCommandId(true);
    swap->budget = memory;
    swap->poll = poll;
    swap->memory = context;
    swap->input_count = count;
    swap->inputs = memcpy(palloc(count * sizeof(Entry)), inputs, count * sizeof(Entry));
    swap->output_room = 16;
    swap->outputs = palloc(swap->output_room * sizeof(Entry));
    swap->last_origins = palloc(ORIGINS_IN_MEMORY * sizeof(RowId));
    MemoryContextSwitchTo(old);
    return swap;
}

void move_rows_read(RowMove *swap, int input, EntryReader *reader)
{
    Entry *entry = &swap->inputs[input];
    uint64 generation = entry->generation;

    if (!directory_get(swap->rel, entry->slot, entry) || entry->generation != generation ||
        xid_state(entry->xmax) != XID_ABORTED)
        elog(ERROR, "an input of a swap was retired by someone else");
    entry_reader_open(reader, entry);
}

static void remember_origins(RowMove *swap, const RowId *origins, int rows)
{
    MemoryContext old = MemoryContextSwitchTo(swap->memory);

    if (swap->output_count > 0) {
        if (swap->origins == NULL)
            swap->origins = BufFileCreateTemp(false);
        BufFileWrite(swap->origins, swap->last_origins,
                     swap->outputs[swap->output_count - 1].rows * sizeof(RowId));
    }
    memcpy(swap->last_origins, origins, rows * sizeof(RowId));
    if (swap->output_count == swap->output_room) {
        swap->output_room *= 2;
        swap->outputs = repalloc(swap->outputs, swap->output_room * sizeof(Entry));
    }
    MemoryContextSwitchTo(old);
}

Entry move_rows_write(RowMove *swap, const SegmentRows *rows, const RowId *origins,
                      const SegmentPlacement *placement)
{
    Entry entry = {.kind = ENTRY_SEGMENT,
                   .flags = ENTRY_REWRITTEN | placement->flags,
                   .xmin = swap->xid,
                   .cmin = swap->cid,
                   .arrival = placement->arrival,
                   .credit = placement->credit,
                   .bucket = placement->bucket,
                   .run = placement->run};
    SegmentRows frozen = *rows;

    entry.oldest_xid = segment_writer_freeze(&frozen, swap->horizon);
    segment_writer_store(swap->rel, &swap->options, &frozen, &entry);
    if (frozen.hidden[HIDDEN_XMIN].values)
        pfree((void *)frozen.hidden[HIDDEN_XMIN].values);
    if (frozen.raw_xmins.values)
        pfree((void *)frozen.raw_xmins.values);

    remember_origins(swap, origins, rows->rows);
    swap->outputs[swap->output_count++] = entry;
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
static Inversion invert(RowMove *swap, int first)
{
    Inversion inversion = {first, first, palloc((swap->input_count - first) * sizeof(void *))};
    RowId *origins = palloc(ORIGINS_IN_MEMORY * sizeof(RowId));
    int last = swap->output_count - 1;
    Size used = 0;

    do {
        Size size = entry_positions(&swap->inputs[inversion.end]) * sizeof(Destination);

        inversion.destinations[inversion.end++ - first] = palloc0(size);
        used += size;
    } while (inversion.end < swap->input_count && used < swap->budget / 2);

    if (swap->origins && BufFileSeek(swap->origins, 0, 0, SEEK_SET) != 0)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not rewind temporary file")));
    for (int output = 0; output < last; output++) {
        size_t size = swap->outputs[output].rows * sizeof(RowId);

        swap->poll();
        if (BufFileRead(swap->origins, origins, size) != size)
            ereport(ERROR, (errcode_for_file_access(), errmsg("could not read temporary file")));
        invert_output(&inversion, origins, swap->outputs[output].rows, output);
    }
    if (last >= 0)
        invert_output(&inversion, swap->last_origins, swap->outputs[last].rows, last);
    return inversion;
}

static void copy_marks(RowMove *swap, const Entry *input, const ForwardMap *map)
{
    MarkStore store;
    MarkList list;

    /* Whoever holds this lock now may not have seen the map, and is done when we get it. */
    if (!marks_share(swap->rel, input, &store))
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
            swap->poll();
        if (to != NO_DESTINATION && row_lock_judge(mark, NULL) == MARK_KEEP)
            row_lock_inherit(swap->rel,
                             row_id(map->targets[destination_target(to)].slot, row_position(to)),
                             mark);
    }
    mark_list_free(&list);
}

static void retire_input(RowMove *swap, Entry *input, const ForwardMap *map)
{
    BlockNumber forward = forward_write(swap->rel, input, map);
    uint64 inserts = input->kind == ENTRY_TAIL ? entry_snapshot_tail_inserts(swap->rel, input) : 0;
    EntryEdit edit;
    Entry *entry = directory_edit(swap->rel, input->slot, &edit);
    Entry before = *entry;

    entry_retire(entry, swap->xid, swap->cid, forward, inserts);
    directory_save(&edit);

    /* Or a swap that fails again and again would leave a map behind each time. */
    if (TransactionIdPrecedes(before.xmax, swap->horizon))
        forward_free(swap->rel, &before);
    *input = *entry;
    copy_marks(swap, input, map);
}

void move_rows_finish(RowMove *swap)
{
    MemoryContext old = MemoryContextSwitchTo(swap->memory);
    MemoryContext pass =
        AllocSetContextCreate(swap->memory, "append_delta forwarding", ALLOCSET_DEFAULT_SIZES);
    ForwardMap map = {swap->output_count, palloc0(swap->output_count * sizeof(ForwardTarget)),
                      NULL};

    for (int i = 0; i < swap->output_count; i++) {
        map.targets[i].generation = swap->outputs[i].generation;
        map.targets[i].slot = swap->outputs[i].slot;
    }
    MemoryContextSwitchTo(pass);
    for (int input = 0; input < swap->input_count;) {
        Inversion inversion = invert(swap, input);

        for (; input < inversion.end; input++) {
            swap->poll();
            map.destinations = inversion.destinations[input - inversion.first];
            retire_input(swap, &swap->inputs[input], &map);
        }
        MemoryContextReset(pass);
    }
    if (swap->origins)
        BufFileClose(swap->origins);
    index_move_run(&(IndexMove){swap->rel, swap->inputs, swap->input_count, swap->outputs,
                                swap->output_count, swap->poll});
    MemoryContextSwitchTo(old);
    MemoryContextDelete(swap->memory);
    CommandCounterIncrement();
}
