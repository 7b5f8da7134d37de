/* Packs the columns that decide a key's result into records, sorts them, and walks them by key. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "miscadmin.h"

#include "table/mergemode/delta_sort.h"
#include "compute/sort/external_sort.h"

/* The key; the version and the flag; the sequence number and the marker; the phase and origin. */
#define MOST_FIELDS (MAX_KEY_COLUMNS + 6)

#define PREFETCH_AHEAD 16

struct DeltaSort {
    MergeRule *rule;
    RowFormat format;
    PackedField fields[MOST_FIELDS];
    AttrNumber sources[MOST_FIELDS]; /* the phase and the origin come last, and have none */
    ChangeFields change;
    const PackedField *origin;
    PackedKey key;
    PackedKey sort_key;
    PackedBatch *batch;
    ExternalSort *sorter;

    bool in_memory;
    const RadixItem *items;
    Size count;
    Size place;        /* of `next` */
    Size first_place;  /* of `first` */
    const char *first; /* record of the current key */
    const char *next;
    bool next_is_used;
    PackedRowBuffer room;

    Datum phases[VECTOR_ROWS];
    Datum origins[VECTOR_ROWS];
};

static const PackedField *add_field(DeltaSort *overlay, AttrNumber source, ValueType type,
                                    int alignment)
{
    int field = overlay->format.count++;

    overlay->sources[field] = source;
    overlay->fields[field] = (PackedField){.type = type, .alignment = alignment};
    return &overlay->fields[field];
}

static const PackedField *add_column(DeltaSort *overlay, TupleDesc desc, AttrNumber column)
{
    if (column == InvalidAttrNumber)
        return NULL;

    const FormData_pg_attribute *attribute = TupleDescAttr(desc, column - 1);

    return add_field(overlay, column, value_type_of(attribute),
                     (int)att_align_nominal(1, attribute->attalign));
}

static const PackedField *add_integer(DeltaSort *overlay, AttrNumber source, int16 length)
{
    return add_field(overlay, source, (ValueType){VALUE_INTEGER, length}, length);
}

DeltaSort *delta_sort_create(MergeRule *rule, TupleDesc desc, Size memory)
{
    DeltaSort *overlay = palloc(sizeof(DeltaSort));
    ChangeFields *change = &overlay->change;

    memset(overlay, 0, offsetof(DeltaSort, phases));
    overlay->rule = rule;
    overlay->format.fields = overlay->fields;
    for (int k = 0; k < rule->order.count; k++)
        packed_key_add(&overlay->key, add_column(overlay, desc, rule->key[k]),
                       &rule->order.columns[k]);
    change->version = add_column(overlay, desc, rule->version_column);
    change->flag = add_column(overlay, desc, rule->flag_column);
    change->sequence = add_integer(overlay, HIDDEN_ATTNUM(HIDDEN_SEQUENCE), sizeof(int64));
    change->marker = add_integer(overlay, HIDDEN_ATTNUM(HIDDEN_MARKER),
                                 rule->mode == MERGE_MODE_REPLACING ? 1 : sizeof(int64));
    change->phase = add_integer(overlay, InvalidAttrNumber, 1);
    overlay->origin = add_integer(overlay, InvalidAttrNumber, sizeof(RowId));
    packed_format_finish(&overlay->format);

    overlay->sort_key = overlay->key;
    merge_rules_extend_sort(rule, change, &overlay->sort_key);
    overlay->batch = packed_batch_create(&overlay->format);
    overlay->sorter =
        external_sort_create(&overlay->sort_key, memory, memory, radix_check_interrupts);
    return overlay;
}

void delta_sort_destroy(DeltaSort *overlay)
{
    external_sort_destroy(overlay->sorter);
    pfree(overlay);
}

void delta_sort_add(DeltaSort *overlay, EntryReader *reader, const Selection *rows, int member)
{
    const Vector *vectors[MOST_FIELDS];
    int stored = overlay->format.count - 2;
    RowId first = row_id(member, row_position(entry_reader_row_id(reader, 0)));

    for (int f = 0; f < stored; f++)
        vectors[f] = entry_reader_column(reader, overlay->sources[f], rows);
    for (int i = 0; i < rows->count; i++)
        overlay->origins[selection_row(rows, i)] = first + selection_row(rows, i);

    const Vector phases = merge_rules_phases(vectors[overlay->change.marker - overlay->fields],
                                             rows, overlay->phases);
    const Vector origins = {.form = VECTOR_FLAT, .values = overlay->origins};

    vectors[stored] = &phases;
    vectors[stored + 1] = &origins;
    for (int from = 0; from < rows->count; from += RECORD_BATCH) {
        packed_batch_fill(overlay->batch, vectors, rows, from);
        external_sort_add(overlay->sorter, overlay->batch);
    }
}

static inline void prefetch_after(const DeltaSort *overlay, Size place)
{
    if (place + PREFETCH_AHEAD < overlay->count) {
        const char *record = overlay->items[place + PREFETCH_AHEAD].record;

        __builtin_prefetch(record);
        __builtin_prefetch(record + overlay->format.fixed_size - 1);
    }
}

void delta_sort_seek(DeltaSort *overlay, Size place)
{
    overlay->place = place;
    overlay->next = place < overlay->count ? overlay->items[place].record : NULL;
    overlay->next_is_used = false;
    prefetch_after(overlay, place);
}

static inline void advance(DeltaSort *overlay)
{
    if (overlay->in_memory) {
        delta_sort_seek(overlay, overlay->place + 1);
    } else {
        overlay->next = external_sort_next(overlay->sorter);
        overlay->next_is_used = false;
    }
}

bool delta_sort_finish(DeltaSort *overlay)
{
    external_sort_finish(overlay->sorter);
    overlay->in_memory = external_sort_items(overlay->sorter, &overlay->items, &overlay->count);
    if (overlay->in_memory)
        delta_sort_seek(overlay, 0);
    else
        advance(overlay);
    return overlay->in_memory;
}

bool delta_sort_next_key(DeltaSort *overlay, KeyBound *key)
{
    const char *record = overlay->next;

    if (record == NULL)
        return false;
    overlay->first = overlay->in_memory
                         ? record
                         : packed_room_copy(&overlay->room, record, packed_length(record));
    overlay->first_place = overlay->place;
    packed_key_bound(&overlay->key, overlay->first, key);
    return true;
}

bool delta_sort_next_change(DeltaSort *overlay, Change *change)
{
    CHECK_FOR_INTERRUPTS();
    if (overlay->next_is_used) {
        advance(overlay);
        if (overlay->next == NULL ||
            packed_compare(&overlay->key, 0, overlay->next, overlay->first) != 0)
            return false;
    }
    merge_rules_read_record(overlay->rule->mode, &overlay->change, overlay->next, change);
    change->origin = packed_value(overlay->origin, overlay->next);
    overlay->next_is_used = true;
    return true;
}

Size delta_sort_place(const DeltaSort *overlay)
{
    return overlay->first_place;
}

void delta_sort_key_at(const DeltaSort *overlay, Size place, KeyBound *key)
{
    prefetch_after(overlay, place);
    packed_key_bound(&overlay->key, overlay->items[place].record, key);
}

Size delta_sort_search(DeltaSort *overlay, const KeyBound *bound)
{
    Size low = 0;
    Size high = overlay->count;
    KeyBound key;

    while (low < high) {
        Size middle = low + (high - low) / 2;

        packed_key_bound(&overlay->key, overlay->items[middle].record, &key);
        if (cluster_key_compare(&overlay->rule->order, &key, bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
