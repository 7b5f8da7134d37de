/*
 * Parts the entries into the backbone and the overlay, sorts the overlay, and reckons each of its
 * keys together with the backbone's row for it. The outcome is kept as flips: an overlay row is
 * hidden unless it is flipped, and a backbone row is as it would be alone unless it is flipped.
 *
 * Mostly an overlay row is newer than a whole segment of the backbone, which its entry and zone map
 * show. The key is then only noted, and searched if and when that segment is read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "storage/segment/row_marks.h"
#include "table/mergemode/final_setting.h"
#include "table/mergemode/resolve_state.h"
#include "table/read/entry_snapshot.h"

MergeOnRead *merge_on_read_create(Relation rel, Snapshot snapshot, MergeKeyFilter *sieve,
                                  int kilobytes)
{
    if (!merge_rules_applies(rel))
        return NULL;

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta resolver", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    MergeOnRead *resolver = palloc(sizeof(MergeOnRead));

    *resolver = (MergeOnRead){
        .rel = rel,
        .snapshot = snapshot,
        .final = true,
        .sieve = sieve,
        .memory = (Size)kilobytes * 1024,
        .context = context,
        .work = AllocSetContextCreate(context, "append_delta resolution", ALLOCSET_DEFAULT_SIZES)};
    merge_rules_rule(rel, &resolver->rule);
    MemoryContextSwitchTo(caller);
    return resolver;
}

void merge_on_read_serve(MergeOnRead *resolver, const TupleTableSlot *slot)
{
    if (resolver != NULL)
        resolver->slot = slot;
}

void merge_on_read_show_versions(MergeOnRead *resolver)
{
    if (resolver != NULL)
        resolver->shows_versions = resolver->rule.mode == MERGE_MODE_VERSIONED_COLLAPSING;
}

void merge_on_read_reset(MergeOnRead *resolver)
{
    ResolveState *findings = resolver->findings;

    if (findings == NULL)
        return;
    resolver->findings = NULL;
    if (findings->overlay != NULL)
        delta_sort_destroy(findings->overlay);
    if (findings->flips != NULL)
        spillable_bitmap_destroy(findings->flips);
    entry_reader_destroy(findings->backbone_reader);
    MemoryContextReset(resolver->work);
}

void merge_on_read_destroy(MergeOnRead *resolver)
{
    merge_on_read_reset(resolver);
    MemoryContextDelete(resolver->context);
}

static void list_members(MergeOnRead *resolver, ResolveState *findings)
{
    const EntrySnapshot *layout = entry_snapshot_for_inspection(resolver->rel, resolver->snapshot);
    MergeKeyFilter *sieve = resolver->sieve;
    bool may_have_resets = false;

    findings->members = palloc(sizeof(MergeInput) * layout->count);
    for (const Entry *entry = layout->entries; entry < layout->entries + layout->count; entry++) {
        bool is_tail = entry->kind == ENTRY_TAIL;
        uint64 vectors = sieve && !is_tail ? sieve->vectors(sieve, entry) : PG_UINT64_MAX;

        CHECK_FOR_INTERRUPTS();
        if (vectors == 0)
            continue;
        findings->members[findings->count++] =
            merge_input_describe(resolver->rel, &resolver->rule, entry, vectors);
        may_have_resets |= is_tail || (entry->flags & ENTRY_HAS_RESETS);
    }
    findings->hides_nothing = !resolver->final && !may_have_resets;
}

static ResolveState *part_members(MergeOnRead *resolver)
{
    if (resolver->findings != NULL)
        return resolver->findings;

    ResolveState *findings = palloc0(sizeof(ResolveState));

    if (resolver->slot != NULL && final_setting_is_off_for(resolver->slot))
        resolver->final = false;
    list_members(resolver, findings);
    qsort(findings->members, findings->count, sizeof(MergeInput), merge_input_compare_generations);
    findings->backbone_reader = entry_reader_create(resolver->rel, resolver->snapshot);
    findings->backbone = base_run_choose(&resolver->rule, findings->backbone_reader,
                                         findings->members, findings->count);
    findings->overlay_is_empty = true;
    for (MergeInput *member = findings->members; member < findings->members + findings->count;
         member++) {
        if (!merge_input_feeds_overlay(member))
            continue;
        if (findings->overlay_is_empty)
            findings->overlay_range = member->range;
        cluster_key_range_extend(&resolver->rule.order, &findings->overlay_range, &member->range);
        findings->overlay_is_empty = false;
    }
    resolver->findings = findings;
    return findings;
}

/* False if the member, which may be NULL, has no visible row with the key. */
static bool read_backbone_row(ResolveState *findings, const MergeInput *member, const KeyBound *key,
                              Change *change)
{
    if (member == NULL)
        return false;
    base_run_open(findings->backbone, member);

    int position = base_run_find(findings->backbone, key);

    if (position < 0)
        return false;
    *change = base_run_change(findings->backbone);
    change->origin = row_id(member - findings->members, position);
    return true;
}

static void note_key(ResolveState *findings, const MergeInput *member, const KeyBound *key)
{
    NotedKeys *noted = &findings->noted[member - findings->members];

    if (findings->noted_count == findings->noted_room) {
        findings->noted_room *= 2;
        findings->noted_keys =
            repalloc_huge(findings->noted_keys, sizeof(Datum) * findings->noted_room);
    }
    if (noted->count++ == 0)
        noted->first = findings->noted_count;
    findings->noted_keys[findings->noted_count++] =
        findings->notes_values ? key->values[0] : delta_sort_place(findings->overlay);
}

/* Whether no row of the member could show, or alter the result, given what is reckoned so far. */
static inline bool outranks(VersionPicker *reckoning, const MergeInput *member)
{
    const Change *best = &reckoning->best.change;

    if (reckoning->reset >= member->ceiling.sequence)
        return true;
    if (!reckoning->best.is_set || best->sequence <= member->ceiling.sequence)
        return false;
    if (reckoning->rule->mode == MERGE_MODE_COLLAPSING)
        return (member->entry->flags & ENTRY_ALL_SHOW) && version_picker_result(reckoning) != NULL;
    return member->has_ceiling &&
           merge_rules_compare_versions(reckoning->rule, best, &member->ceiling) >= 0;
}

static void resolve_key(MergeOnRead *resolver, const KeyBound *key)
{
    ResolveState *findings = resolver->findings;
    VersionPicker *reckoning = &findings->reckoning;
    MergeMode mode = resolver->rule.mode;
    const MergeInput *member = base_run_member(findings->backbone, key);
    bool may_note = member != NULL && findings->in_memory && !key->nulls[0] &&
                    mode != MERGE_MODE_VERSIONED_COLLAPSING;
    Change stored;
    Change change;
    bool is_stored = !may_note && read_backbone_row(findings, member, key, &stored);

    version_picker_start(reckoning, &resolver->rule);
    if (is_stored)
        version_picker_add_first(reckoning, &stored);
    while (delta_sort_next_change(findings->overlay, &change))
        version_picker_add(reckoning, &change);
    if (may_note && outranks(reckoning, member))
        note_key(findings, member, key);
    else if (may_note && (is_stored = read_backbone_row(findings, member, key, &stored)))
        version_picker_add(reckoning, &stored);

    const Change *result = version_picker_result(reckoning);
    bool stored_shows = is_stored && result != NULL && result->origin == stored.origin;

    if (is_stored && stored_shows != merge_rules_shows_alone(mode, &stored))
        spillable_bitmap_add(findings->flips, stored.origin);
    if (result != NULL && !stored_shows)
        spillable_bitmap_add(findings->flips, result->origin);
}

typedef struct Versions {
    SpillableBitmap *flips;
    RowId stored; /* the backbone's row, or NO_ROW */
    bool stored_stands;
} Versions;

static void show_version(void *arg, const Change *change)
{
    Versions *versions = arg;

    if (change->origin == versions->stored)
        versions->stored_stands = true;
    else
        spillable_bitmap_add(versions->flips, change->origin);
}

static void show_versions(MergeOnRead *resolver, const KeyBound *key)
{
    ResolveState *findings = resolver->findings;
    VersionPicker *reckoning = &findings->reckoning;
    Versions versions = {.flips = findings->flips, .stored = NO_ROW};
    Change stored;
    Change change;
    bool is_stored =
        read_backbone_row(findings, base_run_member(findings->backbone, key), key, &stored);

    version_picker_start(reckoning, &resolver->rule);
    reckoning->visit = show_version;
    reckoning->visit_arg = &versions;
    if (is_stored) {
        versions.stored = stored.origin;
        version_picker_add_first(reckoning, &stored);
    }
    while (delta_sort_next_change(findings->overlay, &change))
        version_picker_add(reckoning, &change);
    (void)version_picker_result(reckoning);
    reckoning->visit = NULL;
    reckoning->visit_arg = NULL;
    if (is_stored &&
        versions.stored_stands != merge_rules_shows_alone(resolver->rule.mode, &stored))
        spillable_bitmap_add(findings->flips, versions.stored);
}

/* With append_delta.final off, every row shows that no reset has voided. */
static void show_history(ResolveState *findings, const KeyBound *key)
{
    uint64 reset = 0;
    Change change;

    while (delta_sort_next_change(findings->overlay, &change)) {
        if (change.kind == CHANGE_RESET)
            reset = Max(reset, change.sequence);
        else if (change.sequence > reset)
            spillable_bitmap_add(findings->flips, change.origin);
    }
    if (reset > 0 &&
        read_backbone_row(findings, base_run_member(findings->backbone, key), key, &change) &&
        change.sequence <= reset)
        spillable_bitmap_add(findings->flips, change.origin);
}

static void resolve_overlay(MergeOnRead *resolver)
{
    ResolveState *findings = resolver->findings;
    KeyBound key;

    findings->flips = spillable_bitmap_create(findings->count, resolver->memory / MEMORY_PARTS);
    for (int i = 0; i < findings->count; i++)
        spillable_bitmap_declare(findings->flips, i, entry_positions(findings->members[i].entry));
    if (resolver->final && resolver->sieve == NULL)
        findings->newcomers = intkey_fastpath_choose(
            &resolver->rule, findings->members, findings->count, resolver->memory / MEMORY_PARTS);
    resolve_state_load_overlay(resolver);
    findings->notes_values =
        resolver->rule.order.count == 1 && resolver->rule.order.columns[0].by_value;
    findings->noted = palloc0(sizeof(NotedKeys) * findings->count);
    findings->noted_room = VECTOR_ROWS;
    findings->noted_keys = palloc(sizeof(Datum) * findings->noted_room);
    while (delta_sort_next_key(findings->overlay, &key)) {
        if (resolver->shows_versions)
            show_versions(resolver, &key);
        else if (resolver->final)
            resolve_key(resolver, &key);
        else
            show_history(findings, &key);
    }
    spillable_bitmap_finish(findings->flips);
    if (findings->noted_count == 0 || findings->notes_values) {
        delta_sort_destroy(findings->overlay);
        findings->overlay = NULL;
    }
}

static void hide_noted_keys(ResolveState *findings, const MergeInput *member, uint64 *bitmap)
{
    const NotedKeys *noted = &findings->noted[member - findings->members];
    KeyBound key = {.count = 1};

    if (noted->count > 0)
        base_run_open(findings->backbone, member);
    for (Size i = noted->first; i < noted->first + noted->count; i++) {
        if (findings->notes_values)
            key.values[0] = findings->noted_keys[i];
        else
            delta_sort_key_at(findings->overlay, findings->noted_keys[i], &key);
        base_run_hide_key(findings->backbone, &key, bitmap);
    }
}

static bool meets_overlay(MergeOnRead *resolver, const MergeInput *member)
{
    const ResolveState *findings = resolver->findings;
    KeyOrder *order = &resolver->rule.order;

    return !findings->overlay_is_empty &&
           cluster_key_compare(order, &member->range.low, &findings->overlay_range.high) <= 0 &&
           cluster_key_compare(order, &member->range.high, &findings->overlay_range.low) >= 0;
}

static bool hide_rows(MergeOnRead *resolver, const Entry *entry, uint64 *bitmap)
{
    ResolveState *findings = part_members(resolver);
    const MergeInput *member =
        bsearch(&(MergeInput){.entry = entry}, findings->members, findings->count,
                sizeof(MergeInput), merge_input_compare_generations);

    if (member == NULL || findings->hides_nothing)
        return false;

    bool has_cancels = member->in_backbone && resolver->final && !(entry->flags & ENTRY_ALL_SHOW);
    bool overlaid = merge_input_feeds_overlay(member) || meets_overlay(resolver, member);

    if (!has_cancels && !overlaid)
        return false;
    if (overlaid && findings->flips == NULL)
        resolve_overlay(resolver);

    memset(bitmap, member->in_backbone ? 0 : 0xFF,
           ROW_BITMAP_WORDS(Max(entry_positions(entry), entry_positions(member->entry))) *
               sizeof(uint64));
    if (member->in_backbone && merge_input_has_strays(member)) {
        base_run_open(findings->backbone, member);
        memcpy(bitmap, base_run_strays(findings->backbone), SEGMENT_MAX_ROWS / 8);
    }
    if (has_cancels) {
        base_run_open(findings->backbone, member);
        base_run_hide_cancels(findings->backbone, bitmap);
    }
    if (overlaid) {
        spillable_bitmap_apply(findings->flips, (int)(member - findings->members), bitmap);
        hide_noted_keys(findings, member, bitmap);
    }
    if (member->in_backbone && findings->newcomers != NULL)
        intkey_fastpath_hide(findings->newcomers, findings->backbone, member, bitmap);
    return true;
}

static bool veil(void *arg, const Entry *entry, uint64 *bitmap)
{
    MergeOnRead *resolver = arg;
    MemoryContext caller = MemoryContextSwitchTo(resolver->work);
    bool any = hide_rows(resolver, entry, bitmap);

    MemoryContextSwitchTo(caller);
    return any;
}

void merge_on_read_attach(MergeOnRead *resolver, EntryReader *reader)
{
    if (resolver != NULL)
        entry_reader_set_hidden_rows(reader, veil, resolver);
}

static KeyResult reckon_one_key(MergeOnRead *resolver, const KeyBound *key)
{
    ResolveState *findings = resolver->findings;
    VersionPicker *reckoning = &findings->reckoning;
    KeyBound next;
    Change change;

    version_picker_start(reckoning, &resolver->rule);
    if (read_backbone_row(findings, base_run_member(findings->backbone, key), key, &change))
        version_picker_add_first(reckoning, &change);
    if (findings->in_memory)
        delta_sort_seek(findings->overlay, delta_sort_search(findings->overlay, key));
    if (delta_sort_next_key(findings->overlay, &next) &&
        cluster_key_compare(&resolver->rule.order, &next, key) == 0)
        while (delta_sort_next_change(findings->overlay, &change))
            version_picker_add(reckoning, &change);

    const Change *shown = version_picker_result(reckoning);

    if (shown == NULL)
        return (KeyResult){NO_ROW, 0, reckoning->reset, reckoning->highest};
    return (KeyResult){
        row_id(findings->members[row_slot(shown->origin)].entry->slot, row_position(shown->origin)),
        shown->sequence, reckoning->reset, reckoning->highest};
}

bool merge_on_read_find(MergeOnRead *resolver, const KeyBound *key, KeyResult *result)
{
    MemoryContext caller = MemoryContextSwitchTo(resolver->work);
    ResolveState *findings = part_members(resolver);
    bool is_first = findings->overlay == NULL;

    if (is_first)
        resolve_state_load_overlay(resolver);

    bool possible = findings->in_memory || (is_first && resolver->sieve != NULL);

    if (possible)
        *result = reckon_one_key(resolver, key);
    MemoryContextSwitchTo(caller);
    return possible;
}
