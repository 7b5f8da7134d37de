/* Packs the columns that decide a key's result into records, sorts them, and walks them by key. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "miscadmin.h"

#include "table/mergemode/delta_sort.h"
#include "compute/sort/external_sort.h"

/* The key; the version and the flag; the sequence number and the marker; the phase and origin. */
#define MOST_FIELDS (MAX_KEY_COLUMNS + 6)

#define PREFETCH_AHEAD 16

struct Overlay {
    MergeRule *rule;
    RecordFormat format;
    RecordField fields[MOST_FIELDS];
    AttrNumber sources[MOST_FIELDS]; /* the phase and the origin come last, and have none */
    ChangeFields change;
    const RecordField *origin;
    RecordKey key;
    RecordKey sort_key;
    RecordBatch *batch;
    Sorter *sorter;

    bool in_memory;
    const RecordItem *items;
    Size count;
    Size place;        /* of `next` */
    Size first_place;  /* of `first` */
    const char *first; /* record of the current key */
    const char *next;
    bool next_is_used;
    RecordRoom room;

    Datum phases[VECTOR_ROWS];
    Datum origins[VECTOR_ROWS];
};

static const RecordField *add_field(Overlay *overlay, AttrNumber source, ValueType type,
                                    int alignment)
{
    int field = overlay->format.count++;

    overlay->sources[field] = source;
    overlay->fields[field] = (RecordField){.type = type, .alignment = alignment};
    return &overlay->fields[field];
}

static const RecordField *add_column(Overlay *overlay, TupleDesc desc, AttrNumber column)
{
    if (column == InvalidAttrNumber)
        return NULL;

    const FormData_pg_attribute *attribute = TupleDescAttr(desc, column - 1);

    return add_field(overlay, column, value_type_of(attribute),
                     (int)att_align_nominal(1, attribute->attalign));
}

static const RecordField *add_integer(Overlay *overlay, AttrNumber source, int16 length)
{
    return add_field(overlay, source, (ValueType){VALUE_INTEGER, length}, length);
}

Overlay *overlay_create(MergeRule *rule, TupleDesc desc, Size memory)
{
    Overlay *overlay = palloc(sizeof(Overlay));
    ChangeFields *change = &overlay->change;

    memset(overlay, 0, offsetof(Overlay, phases));
    overlay->rule = rule;
    overlay->format.fields = overlay->fields;
    for (int k = 0; k < rule->order.count; k++)
        record_key_add(&overlay->key, add_column(overlay, desc, rule->key[k]),
                       &rule->order.columns[k]);
    change->version = add_column(overlay, desc, rule->version_column);
    change->flag = add_column(overlay, desc, rule->flag_column);
    change->sequence = add_integer(overlay, HIDDEN_ATTNUM(HIDDEN_SEQUENCE), sizeof(int64));
    change->marker = add_integer(overlay, HIDDEN_ATTNUM(HIDDEN_MARKER),
                                 rule->mode == MERGE_MODE_REPLACING ? 1 : sizeof(int64));
    change->phase = add_integer(overlay, InvalidAttrNumber, 1);
    overlay->origin = add_integer(overlay, InvalidAttrNumber, sizeof(RowId));
    record_format_finish(&overlay->format);

    overlay->sort_key = overlay->key;
    mode_extend_sort(rule, change, &overlay->sort_key);
    overlay->batch = record_batch_create(&overlay->format);
    overlay->sorter = sorter_create(&overlay->sort_key, memory, memory, radix_check_interrupts);
    return overlay;
}

void overlay_destroy(Overlay *overlay)
{
    sorter_destroy(overlay->sorter);
    pfree(overlay);
}

void overlay_add(Overlay *overlay, Reader *reader, const Selection *rows, int member)
{
    const Vector *vectors[MOST_FIELDS];
    int stored = overlay->format.count - 2;
    RowId first = row_id(member, row_position(reader_row_id(reader, 0)));

    for (int f = 0; f < stored; f++)
        vectors[f] = reader_column(reader, overlay->sources[f], rows);
    for (int i = 0; i < rows->count; i++)
        overlay->origins[selection_row(rows, i)] = first + selection_row(rows, i);

    const Vector phases =
        mode_phases(vectors[overlay->change.marker - overlay->fields], rows, overlay->phases);
    const Vector origins = {.form = VECTOR_FLAT, .values = overlay->origins};

    vectors[stored] = &phases;
    vectors[stored + 1] = &origins;
    for (int from = 0; from < rows->count; from += RECORD_BATCH) {
        record_batch_fill(overlay->batch, vectors, rows, from);
        sorter_add(overlay->sorter, overlay->batch);
    }
}

static inline void prefetch_after(const Overlay *overlay, Size place)
{
    if (place + PREFETCH_AHEAD < overlay->count) {
        const char *record = overlay->items[place + PREFETCH_AHEAD].record;

        __builtin_prefetch(record);
        __builtin_prefetch(record + overlay->format.fixed_size - 1);
    }
}

void overlay_seek(Overlay *overlay, Size place)
{
    overlay->place = place;
    overlay->next = place < overlay->count ? overlay->items[place].record : NULL;
    overlay->next_is_used = false;
    prefetch_after(overlay, place);
}

static inline void advance(Overlay *overlay)
{
    if (overlay->in_memory) {
        overlay_seek(overlay, overlay->place + 1);
    } else {
        overlay->next = sorter_next(overlay->sorter);
        overlay->next_is_used = false;
    }
}

bool overlay_finish(Overlay *overlay)
{
    sorter_finish(overlay->sorter);
    overlay->in_memory = sorter_items(overlay->sorter, &overlay->items, &overlay->count);
    if (overlay->in_memory)
        overlay_seek(overlay, 0);
    else
        advance(overlay);
    return overlay->in_memory;
}

bool overlay_next_key(Overlay *overlay, KeyBound *key)
{
    const char *record = overlay->next;

    if (record == NULL)
        return false;
    overlay->first = overlay->in_memory
                         ? record
                         : record_room_copy(&overlay->room, record, record_length(record));
    overlay->first_place = overlay->place;
    record_key_bound(&overlay->key, overlay->first, key);
    return true;
}

bool overlay_next_change(Overlay *overlay, Change *change)
{
    CHECK_FOR_INTERRUPTS();
    if (overlay->next_is_used) {
        advance(overlay);
        if (overlay->next == NULL ||
            record_compare(&overlay->key, 0, overlay->next, overlay->first) != 0)
            return false;
    }
    mode_read_record(overlay->rule->mode, &overlay->change, overlay->next, change);
    change->origin = record_value(overlay->origin, overlay->next);
    overlay->next_is_used = true;
    return true;
}

Size overlay_place(const Overlay *overlay)
{
    return overlay->first_place;
}

void overlay_key_at(const Overlay *overlay, Size place, KeyBound *key)
{
    prefetch_after(overlay, place);
    record_key_bound(&overlay->key, overlay->items[place].record, key);
}

Size overlay_search(Overlay *overlay, const KeyBound *bound)
{
    Size low = 0;
    Size high = overlay->count;
    KeyBound key;

    while (low < high) {
        Size middle = low + (high - low) / 2;

        record_key_bound(&overlay->key, overlay->items[middle].record, &key);
        if (key_compare(&overlay->rule->order, &key, bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
