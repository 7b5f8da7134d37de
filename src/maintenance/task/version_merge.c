/*
 * A key's resets come first, and then its other rows in order of insertion (under
 * versioned_collapsing, a version at a time). Rows that a reset voids are dropped, and so is a row
 * that a later one replaces; nothing else could bring those back.
 *
 * Any other rows are folded only in stretches that no outsider can come into, for a reset there
 * would part them. A stretch leaves its last state, which takes over the sum of the signs, and a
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
    PackedKey key;
    SegmentSplitter *cutter;
    ExcludedRanges *outsiders;
    bool purges;
    bool incomplete;

    /* The current key. */
    const HeldRow *newest; /* whose room has the record that was taken last, if any */
    bool located;          /* among the outsiders */
    bool has_outsiders;
    bool any_kept;
    HeldRow reset;

    /* Its current stretch. Under replacing, `state` is the best row, though it be a tombstone. */
    HeldRow state;
    HeldRow cancel;
    int64 sum;
};

static const PackedField *field_of_column(const RowFields *fields, AttrNumber column)
{
    return column == InvalidAttrNumber ? NULL : &fields->format.fields[fields->columns[column - 1]];
}

VersionMerge *version_merge_create(TableState *survey, Piece *const *inputs, int count,
                                   const RowFields *fields, PackedKey *key, SegmentSplitter *cutter)
{
    VersionMerge *fold = palloc0(sizeof(VersionMerge));
    const PackedField *all = fields->format.fields;

    merge_rules_get(survey->rel, &fold->rule);
    fold->fields = (ChangeFields){.version = field_of_column(fields, fold->rule.version_column),
                                  .flag = field_of_column(fields, fold->rule.flag_column),
                                  .sequence = &all[fields->hidden[HIDDEN_SEQUENCE]],
                                  .marker = &all[fields->hidden[HIDDEN_MARKER]],
                                  .phase = &all[fields->phase]};
    fold->key = *key;
    fold->newest = &fold->reset;
    fold->cutter = cutter;
    fold->outsiders = excluded_ranges_find(survey, inputs, count);
    fold->purges = survey->purges;
    merge_rules_extend_sort(&fold->rule, &fold->fields, key);
    packed_key_add(key, fold->fields.sequence, &fold->rule.integer_order);
    return fold;
}

bool version_merge_is_complete(const VersionMerge *fold)
{
    return !fold->incomplete;
}

static inline void hold(VersionMerge *fold, HeldRow *row, const char *record, const Change *change)
{
    row->record = packed_room_copy(&row->room, record, packed_length(record));
    merge_rules_copy_change(&row->change, change);
    if (!change->version_is_null)
        row->change.version = packed_value(fold->fields.version, row->record);
    fold->newest = row;
}

static void keep(VersionMerge *fold, const HeldRow *row, int64 weight)
{
    if (fold->rule.mode != MERGE_MODE_REPLACING)
        *(int64 *)(row->room.bytes + fold->fields.marker->offset) =
            merge_rules_marker(row->change.kind, weight);
    segment_splitter_add(fold->cutter, row->room.bytes);
    fold->any_kept = true;
}

static void locate(VersionMerge *fold)
{
    KeyBound key;

    if (fold->located)
        return;
    packed_key_bound(&fold->key, fold->newest->room.bytes, &key);
    fold->has_outsiders = excluded_ranges_move(fold->outsiders, &key);
    fold->located = true;
}

/* Whether an outsider may lie between two numbers. The answer "yes" leaves work for later. */
static bool is_parted(VersionMerge *fold, uint64 low, uint64 high)
{
    locate(fold);

    bool parted = excluded_ranges_between(fold->outsiders, low, high);

    fold->incomplete |= parted;
    return parted;
}

static uint64 last_reset(const VersionMerge *fold)
{
    return fold->reset.record ? fold->reset.change.sequence : 0;
}

static void add_replacement(VersionMerge *fold, const char *record, const Change *change)
{
    HeldRow *best = &fold->state;

    if (best->record != NULL &&
        merge_rules_compare_versions(&fold->rule, change, &best->change) < 0) {
        if (!is_parted(fold, best->change.sequence, change->sequence))
            return;
        keep(fold, best, 0);
    }
    hold(fold, best, record, change);
}

static void end_replacements(VersionMerge *fold)
{
    HeldRow *best = &fold->state;
    bool purged = fold->purges && best->change.kind == CHANGE_CANCEL && !fold->any_kept;

    if (purged)
        locate(fold);
    if (!purged || fold->has_outsiders)
        keep(fold, best, 0);
    best->record = NULL;
}

static void end_stretch(VersionMerge *fold)
{
    HeldRow *state = fold->state.record ? &fold->state : NULL;
    HeldRow *cancel = fold->cancel.record ? &fold->cancel : NULL;
    bool versioned = fold->rule.mode == MERGE_MODE_VERSIONED_COLLAPSING;
    int64 sum = fold->sum;

    if (state != NULL && (versioned ? sum > 0 : fold->newest == state)) {
        keep(fold, state, sum);
    } else if (!is_parted(fold, last_reset(fold) + 1, fold->newest->change.sequence)) {
        if (sum != 0)
            keep(fold, cancel == NULL || (sum > 0 && state != NULL) ? &fold->state : cancel, sum);
    } else if (state == NULL || cancel == NULL || versioned) {
        keep(fold, state ? state : &fold->cancel, sum);
    } else {
        keep(fold, state, sum + 1);
        keep(fold, cancel, -1);
    }
    fold->state.record = NULL;
    fold->cancel.record = NULL;
    fold->sum = 0;
}

static inline bool stretch_is_open(const VersionMerge *fold)
{
    return fold->state.record != NULL || fold->cancel.record != NULL;
}

static void add_signed(VersionMerge *fold, const char *record, const Change *change)
{
    if (stretch_is_open(fold) &&
        (merge_rules_compare_versions(&fold->rule, change, &fold->newest->change) != 0 ||
         is_parted(fold, fold->newest->change.sequence, change->sequence)))
        end_stretch(fold);
    fold->sum += change->weight;
    hold(fold, change->kind == CHANGE_STATE ? &fold->state : &fold->cancel, record, change);
}

static void end_key(VersionMerge *fold)
{
    if (stretch_is_open(fold)) {
        if (fold->rule.mode == MERGE_MODE_REPLACING)
            end_replacements(fold);
        else
            end_stretch(fold);
    }
    if (fold->reset.record != NULL && is_parted(fold, 0, last_reset(fold)))
        segment_splitter_add(fold->cutter, fold->reset.record);
    fold->reset.record = NULL;
    fold->located = false;
    fold->any_kept = false;
}

void version_merge_add(VersionMerge *fold, const char *record)
{
    Change change = {0};

    merge_rules_read_record(fold->rule.mode, &fold->fields, record, &change);
    if (fold->newest->room.bytes != NULL &&
        packed_compare(&fold->key, 0, record, fold->newest->room.bytes) != 0)
        end_key(fold);
    if (change.kind == CHANGE_RESET)
        hold(fold, &fold->reset, record, &change);
    else if (change.sequence <= last_reset(fold))
        return;
    else if (fold->rule.mode == MERGE_MODE_REPLACING)
        add_replacement(fold, record, &change);
    else
        add_signed(fold, record, &change);
}

void version_merge_finish(VersionMerge *fold)
{
    end_key(fold);
}
