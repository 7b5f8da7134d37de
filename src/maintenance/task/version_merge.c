/*
 * A key's resets come first, and then its other rows in order of insertion (under
 * versioned_collapsing, a version at a time). Rows that a reset voids are dropped, and so is a row
 * that a later one replaces; nothing else could bring those back.
 *
 * Any other rows are folded only in series that no excluded row can come into, for a reset there
 * would part them. A series leaves its last state, which takes over the sum of the signs, and a
 * cancel where one is needed. What can matter only to older rows is dropped if there are none.
 */
#include "postgres.h"

#include "maintenance/task/version_merge.h"
#include "maintenance/task/excluded_ranges.h"
#include "table/write/merge_rules.h"

typedef struct HeldRow {
    char *record; /* NULL if there is none */
    Change change;
    PackedRowBuffer room;
} HeldRow;

struct VersionMerge {
    MergeRule rule;
    ChangeFields fields;
    RowOrder key;
    SegmentSplitter *splitter;
    ExcludedRanges *excluded;
    bool purges;
    bool incomplete;

    /* The current key. */
    const HeldRow *newest; /* whose room has the record that was taken last, if any */
    bool located;          /* among the excluded rows */
    bool has_excluded_rows;
    bool any_kept;
    HeldRow reset;

    /* Its current series. Under replacing, `state` is the best row, though it be a tombstone. */
    HeldRow state;
    HeldRow cancel;
    int64 sum;
};

static const PackedField *field_of_column(const RowFields *fields, AttrNumber column)
{
    return column == InvalidAttrNumber ? NULL : &fields->format.fields[fields->columns[column - 1]];
}

VersionMerge *version_merge_create(TableState *state, Piece *const *inputs, int count,
                                   const RowFields *fields, RowOrder *key,
                                   SegmentSplitter *splitter)
{
    VersionMerge *merge = palloc0(sizeof(VersionMerge));
    const PackedField *all = fields->format.fields;

    merge_rules_get(state->rel, &merge->rule);
    merge->fields = (ChangeFields){.version = field_of_column(fields, merge->rule.version_column),
                                   .flag = field_of_column(fields, merge->rule.flag_column),
                                   .sequence = &all[fields->hidden[HIDDEN_SEQUENCE]],
                                   .marker = &all[fields->hidden[HIDDEN_MARKER]],
                                   .phase = &all[fields->phase]};
    merge->key = *key;
    merge->newest = &merge->reset;
    merge->splitter = splitter;
    merge->excluded = excluded_ranges_find(state, inputs, count);
    merge->purges = state->purges;
    merge_rules_extend_sort(&merge->rule, &merge->fields, key);
    row_order_add(key, merge->fields.sequence, &sort_key_of_integers);
    return merge;
}

bool version_merge_is_complete(const VersionMerge *merge)
{
    return !merge->incomplete;
}

static inline void hold(VersionMerge *merge, HeldRow *row, const char *record, const Change *change)
{
    row->record = packed_buffer_copy(&row->room, record, packed_length(record));
    merge_rules_copy_change(&row->change, change);
    if (!change->version_is_null)
        row->change.version = packed_value(merge->fields.version, row->record);
    merge->newest = row;
}

static void keep(VersionMerge *merge, const HeldRow *row, int64 weight)
{
    if (merge->rule.mode != MERGE_MODE_REPLACING)
        *(int64 *)(row->room.bytes + merge->fields.marker->offset) =
            merge_rules_marker(row->change.kind, weight);
    segment_splitter_add(merge->splitter, row->room.bytes);
    merge->any_kept = true;
}

static void locate(VersionMerge *merge)
{
    KeyBound key;

    if (merge->located)
        return;
    cluster_key_of_packed_row(&merge->key, merge->newest->room.bytes, &key);
    merge->has_excluded_rows = excluded_ranges_move(merge->excluded, &key);
    merge->located = true;
}

/* Whether an excluded row may lie between two numbers. The answer "yes" leaves work for later. */
static bool may_have_rows_between(VersionMerge *merge, uint64 low, uint64 high)
{
    locate(merge);

    bool possible = excluded_ranges_between(merge->excluded, low, high);

    merge->incomplete |= possible;
    return possible;
}

static uint64 last_reset(const VersionMerge *merge)
{
    return merge->reset.record ? merge->reset.change.sequence : 0;
}

static void add_replacement(VersionMerge *merge, const char *record, const Change *change)
{
    HeldRow *best = &merge->state;

    if (best->record != NULL &&
        merge_rules_compare_versions(&merge->rule, change, &best->change) < 0) {
        if (!may_have_rows_between(merge, best->change.sequence, change->sequence))
            return;
        keep(merge, best, 0);
    }
    hold(merge, best, record, change);
}

static void end_replacements(VersionMerge *merge)
{
    HeldRow *best = &merge->state;
    bool purged = merge->purges && best->change.kind == CHANGE_CANCEL && !merge->any_kept;

    if (purged)
        locate(merge);
    if (!purged || merge->has_excluded_rows)
        keep(merge, best, 0);
    best->record = NULL;
}

static void end_series(VersionMerge *merge)
{
    HeldRow *state = merge->state.record ? &merge->state : NULL;
    HeldRow *cancel = merge->cancel.record ? &merge->cancel : NULL;
    bool versioned = merge->rule.mode == MERGE_MODE_VERSIONED_COLLAPSING;
    int64 sum = merge->sum;

    if (state != NULL && (versioned ? sum > 0 : merge->newest == state)) {
        keep(merge, state, sum);
    } else if (!may_have_rows_between(merge, last_reset(merge) + 1,
                                      merge->newest->change.sequence)) {
        if (sum != 0)
            keep(merge, cancel == NULL || (sum > 0 && state != NULL) ? &merge->state : cancel, sum);
    } else if (state == NULL || cancel == NULL || versioned) {
        keep(merge, state ? state : &merge->cancel, sum);
    } else {
        keep(merge, state, sum + 1);
        keep(merge, cancel, -1);
    }
    merge->state.record = NULL;
    merge->cancel.record = NULL;
    merge->sum = 0;
}

static inline bool series_is_open(const VersionMerge *merge)
{
    return merge->state.record != NULL || merge->cancel.record != NULL;
}

static void add_signed(VersionMerge *merge, const char *record, const Change *change)
{
    if (series_is_open(merge) &&
        (merge_rules_compare_versions(&merge->rule, change, &merge->newest->change) != 0 ||
         may_have_rows_between(merge, merge->newest->change.sequence, change->sequence)))
        end_series(merge);
    merge->sum += change->weight;
    hold(merge, change->kind == CHANGE_STATE ? &merge->state : &merge->cancel, record, change);
}

static void end_key(VersionMerge *merge)
{
    if (series_is_open(merge)) {
        if (merge->rule.mode == MERGE_MODE_REPLACING)
            end_replacements(merge);
        else
            end_series(merge);
    }
    if (merge->reset.record != NULL && may_have_rows_between(merge, 0, last_reset(merge)))
        segment_splitter_add(merge->splitter, merge->reset.record);
    merge->reset.record = NULL;
    merge->located = false;
    merge->any_kept = false;
}

void version_merge_add(VersionMerge *merge, const char *record)
{
    Change change = {0};

    merge_rules_read_record(merge->rule.mode, &merge->fields, record, &change);
    if (merge->newest->room.bytes != NULL &&
        row_order_compare(&merge->key, 0, record, merge->newest->room.bytes) != 0)
        end_key(merge);
    if (change.kind == CHANGE_RESET)
        hold(merge, &merge->reset, record, &change);
    else if (change.sequence <= last_reset(merge))
        return;
    else if (merge->rule.mode == MERGE_MODE_REPLACING)
        add_replacement(merge, record, &change);
    else
        add_signed(merge, record, &change);
}

void version_merge_finish(VersionMerge *merge)
{
    end_key(merge);
}
