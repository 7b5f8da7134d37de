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

Resolver *resolver_create(Relation rel, Snapshot snapshot, KeySieve *sieve, int kilobytes)
{
    if (!mode_applies(rel))
        return NULL;

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "append_delta resolver", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Resolver *resolver = palloc(sizeof(Resolver));

    *resolver = (Resolver){
        .rel = rel,
        .snapshot = snapshot,
        .final = true,
        .sieve = sieve,
        .memory = (Size)kilobytes * 1024,
        .context = context,
        .work = AllocSetContextCreate(context, "append_delta resolution", ALLOCSET_DEFAULT_SIZES)};
    mode_rule(rel, &resolver->rule);
    MemoryContextSwitchTo(caller);
    return resolver;
}

void resolver_serve(Resolver *resolver, const TupleTableSlot *slot)
{
    if (resolver != NULL)
        resolver->slot = slot;
}

void resolver_show_versions(Resolver *resolver)
{
    if (resolver != NULL)
        resolver->shows_versions = resolver->rule.mode == MERGE_MODE_VERSIONED_COLLAPSING;
}

void resolver_reset(Resolver *resolver)
{
    Findings *findings = resolver->findings;

    if (findings == NULL)
        return;
    resolver->findings = NULL;
    if (findings->overlay != NULL)
        overlay_destroy(findings->overlay);
    if (findings->flips != NULL)
        flips_destroy(findings->flips);
    reader_destroy(findings->backbone_reader);
    MemoryContextReset(resolver->work);
}

void resolver_destroy(Resolver *resolver)
{
    resolver_reset(resolver);
    MemoryContextDelete(resolver->context);
}

static void list_members(Resolver *resolver, Findings *findings)
{
    const Layout *layout = layout_peek(resolver->rel, resolver->snapshot);
    KeySieve *sieve = resolver->sieve;
    bool may_have_resets = false;

    findings->members = palloc(sizeof(Member) * layout->count);
    for (const Entry *entry = layout->entries; entry < layout->entries + layout->count; entry++) {
        bool is_tail = entry->kind == ENTRY_TAIL;
        uint64 vectors = sieve && !is_tail ? sieve->vectors(sieve, entry) : PG_UINT64_MAX;

        CHECK_FOR_INTERRUPTS();
        if (vectors == 0)
            continue;
        findings->members[findings->count++] =
            member_describe(resolver->rel, &resolver->rule, entry, vectors);
        may_have_resets |= is_tail || (entry->flags & ENTRY_HAS_RESETS);
    }
    findings->hides_nothing = !resolver->final && !may_have_resets;
}

static Findings *part_members(Resolver *resolver)
{
    if (resolver->findings != NULL)
        return resolver->findings;

    Findings *findings = palloc0(sizeof(Findings));

    if (resolver->slot != NULL && final_is_off_for(resolver->slot))
        resolver->final = false;
    list_members(resolver, findings);
    qsort(findings->members, findings->count, sizeof(Member), member_compare_generations);
    findings->backbone_reader = reader_create(resolver->rel, resolver->snapshot);
    findings->backbone = backbone_choose(&resolver->rule, findings->backbone_reader,
                                         findings->members, findings->count);
    findings->overlay_is_empty = true;
    for (Member *member = findings->members; member < findings->members + findings->count;
         member++) {
        if (!member_feeds_overlay(member))
            continue;
        if (findings->overlay_is_empty)
            findings->overlay_range = member->range;
        key_range_extend(&resolver->rule.order, &findings->overlay_range, &member->range);
        findings->overlay_is_empty = false;
    }
    resolver->findings = findings;
    return findings;
}

/* False if the member, which may be NULL, has no visible row with the key. */
static bool read_backbone_row(Findings *findings, const Member *member, const KeyBound *key,
                              Change *change)
{
    if (member == NULL)
        return false;
    backbone_open(findings->backbone, member);

    int position = backbone_find(findings->backbone, key);

    if (position < 0)
        return false;
    *change = backbone_change(findings->backbone);
    change->origin = row_id(member - findings->members, position);
    return true;
}

static void note_key(Findings *findings, const Member *member, const KeyBound *key)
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
        findings->notes_values ? key->values[0] : overlay_place(findings->overlay);
}

/* Whether no row of the member could show, or alter the result, given what is reckoned so far. */
static inline bool outranks(Reckoning *reckoning, const Member *member)
{
    const Change *best = &reckoning->best.change;

    if (reckoning->reset >= member->ceiling.sequence)
        return true;
    if (!reckoning->best.is_set || best->sequence <= member->ceiling.sequence)
        return false;
    if (reckoning->rule->mode == MERGE_MODE_COLLAPSING)
        return (member->entry->flags & ENTRY_ALL_SHOW) && reckoning_result(reckoning) != NULL;
    return member->has_ceiling &&
           mode_compare_versions(reckoning->rule, best, &member->ceiling) >= 0;
}

static void resolve_key(Resolver *resolver, const KeyBound *key)
{
    Findings *findings = resolver->findings;
    Reckoning *reckoning = &findings->reckoning;
    MergeMode mode = resolver->rule.mode;
    const Member *member = backbone_member(findings->backbone, key);
    bool may_note = member != NULL && findings->in_memory && !key->nulls[0] &&
                    mode != MERGE_MODE_VERSIONED_COLLAPSING;
    Change stored;
    Change change;
    bool is_stored = !may_note && read_backbone_row(findings, member, key, &stored);

    reckoning_start(reckoning, &resolver->rule);
    if (is_stored)
        reckoning_add_first(reckoning, &stored);
    while (overlay_next_change(findings->overlay, &change))
        reckoning_add(reckoning, &change);
    if (may_note && outranks(reckoning, member))
        note_key(findings, member, key);
    else if (may_note && (is_stored = read_backbone_row(findings, member, key, &stored)))
        reckoning_add(reckoning, &stored);

    const Change *result = reckoning_result(reckoning);
    bool stored_shows = is_stored && result != NULL && result->origin == stored.origin;

    if (is_stored && stored_shows != mode_shows_alone(mode, &stored))
        flips_add(findings->flips, stored.origin);
    if (result != NULL && !stored_shows)
        flips_add(findings->flips, result->origin);
}

typedef struct Versions {
    Flips *flips;
    RowId stored; /* the backbone's row, or NO_ROW */
    bool stored_stands;
} Versions;

static void show_version(void *arg, const Change *change)
{
    Versions *versions = arg;

    if (change->origin == versions->stored)
        versions->stored_stands = true;
    else
        flips_add(versions->flips, change->origin);
}

static void show_versions(Resolver *resolver, const KeyBound *key)
{
    Findings *findings = resolver->findings;
    Reckoning *reckoning = &findings->reckoning;
    Versions versions = {.flips = findings->flips, .stored = NO_ROW};
    Change stored;
    Change change;

    reckoning_start(reckoning, &resolver->rule);
    reckoning->visit = show_version;
    reckoning->visit_arg = &versions;
    if (read_backbone_row(findings, backbone_member(findings->backbone, key), key, &stored)) {
        versions.stored = stored.origin;
        reckoning_add_first(reckoning, &stored);
    }
    while (overlay_next_change(findings->overlay, &change))
        reckoning_add(reckoning, &change);
    (void)reckoning_result(reckoning);
    reckoning->visit = NULL;
    reckoning->visit_arg = NULL;
    if (versions.stored != NO_ROW &&
        versions.stored_stands != mode_shows_alone(resolver->rule.mode, &stored))
        flips_add(findings->flips, versions.stored);
}

/* With append_delta.final off, every row shows that no reset has voided. */
static void show_history(Findings *findings, const KeyBound *key)
{
    uint64 reset = 0;
    Change change;

    while (overlay_next_change(findings->overlay, &change)) {
        if (change.kind == CHANGE_RESET)
            reset = Max(reset, change.sequence);
        else if (change.sequence > reset)
            flips_add(findings->flips, change.origin);
    }
    if (reset > 0 &&
        read_backbone_row(findings, backbone_member(findings->backbone, key), key, &change) &&
        change.sequence <= reset)
        flips_add(findings->flips, change.origin);
}

static void resolve_overlay(Resolver *resolver)
{
    Findings *findings = resolver->findings;
    KeyBound key;

    findings->flips = flips_create(findings->count, resolver->memory / MEMORY_PARTS);
    for (int i = 0; i < findings->count; i++)
        flips_declare(findings->flips, i, entry_positions(findings->members[i].entry));
    if (resolver->final && resolver->sieve == NULL)
        findings->newcomers = newcomers_choose(&resolver->rule, findings->members, findings->count,
                                               resolver->memory / MEMORY_PARTS);
    findings_load_overlay(resolver);
    findings->notes_values =
        resolver->rule.order.count == 1 && resolver->rule.order.columns[0].by_value;
    findings->noted = palloc0(sizeof(NotedKeys) * findings->count);
    findings->noted_room = VECTOR_ROWS;
    findings->noted_keys = palloc(sizeof(Datum) * findings->noted_room);
    while (overlay_next_key(findings->overlay, &key)) {
        if (resolver->shows_versions)
            show_versions(resolver, &key);
        else if (resolver->final)
            resolve_key(resolver, &key);
        else
            show_history(findings, &key);
    }
    flips_finish(findings->flips);
    if (findings->noted_count == 0 || findings->notes_values) {
        overlay_destroy(findings->overlay);
        findings->overlay = NULL;
    }
}

static void hide_noted_keys(Findings *findings, const Member *member, uint64 *bitmap)
{
    const NotedKeys *noted = &findings->noted[member - findings->members];
    KeyBound key = {.count = 1};

    if (noted->count > 0)
        backbone_open(findings->backbone, member);
    for (Size i = noted->first; i < noted->first + noted->count; i++) {
        if (findings->notes_values)
            key.values[0] = findings->noted_keys[i];
        else
            overlay_key_at(findings->overlay, findings->noted_keys[i], &key);
        backbone_hide_key(findings->backbone, &key, bitmap);
    }
}

static bool meets_overlay(Resolver *resolver, const Member *member)
{
    const Findings *findings = resolver->findings;
    KeyOrder *order = &resolver->rule.order;

    return !findings->overlay_is_empty &&
           key_compare(order, &member->range.low, &findings->overlay_range.high) <= 0 &&
           key_compare(order, &member->range.high, &findings->overlay_range.low) >= 0;
}

static bool hide_rows(Resolver *resolver, const Entry *entry, uint64 *bitmap)
{
    Findings *findings = part_members(resolver);
    const Member *member = bsearch(&(Member){.entry = entry}, findings->members, findings->count,
                                   sizeof(Member), member_compare_generations);

    if (member == NULL || findings->hides_nothing)
        return false;

    bool has_cancels = member->in_backbone && resolver->final && !(entry->flags & ENTRY_ALL_SHOW);
    bool overlaid = member_feeds_overlay(member) || meets_overlay(resolver, member);

    if (!has_cancels && !overlaid)
        return false;
    if (overlaid && findings->flips == NULL)
        resolve_overlay(resolver);

    memset(bitmap, member->in_backbone ? 0 : 0xFF,
           ROW_BITMAP_WORDS(Max(entry_positions(entry), entry_positions(member->entry))) *
               sizeof(uint64));
    if (member->in_backbone && member_has_strays(member)) {
        backbone_open(findings->backbone, member);
        memcpy(bitmap, backbone_strays(findings->backbone), SEGMENT_MAX_ROWS / 8);
    }
    if (has_cancels) {
        backbone_open(findings->backbone, member);
        backbone_hide_cancels(findings->backbone, bitmap);
    }
    if (overlaid) {
        flips_apply(findings->flips, (int)(member - findings->members), bitmap);
        hide_noted_keys(findings, member, bitmap);
    }
    if (member->in_backbone && findings->newcomers != NULL)
        newcomers_hide(findings->newcomers, findings->backbone, member, bitmap);
    return true;
}

static bool veil(void *arg, const Entry *entry, uint64 *bitmap)
{
    Resolver *resolver = arg;
    MemoryContext caller = MemoryContextSwitchTo(resolver->work);
    bool any = hide_rows(resolver, entry, bitmap);

    MemoryContextSwitchTo(caller);
    return any;
}

void resolver_attach(Resolver *resolver, Reader *reader)
{
    if (resolver != NULL)
        reader_set_veil(reader, veil, resolver);
}

static KeyResult reckon_one_key(Resolver *resolver, const KeyBound *key)
{
    Findings *findings = resolver->findings;
    Reckoning *reckoning = &findings->reckoning;
    KeyBound next;
    Change change;

    reckoning_start(reckoning, &resolver->rule);
    if (read_backbone_row(findings, backbone_member(findings->backbone, key), key, &change))
        reckoning_add_first(reckoning, &change);
    if (findings->in_memory)
        overlay_seek(findings->overlay, overlay_search(findings->overlay, key));
    if (overlay_next_key(findings->overlay, &next) &&
        key_compare(&resolver->rule.order, &next, key) == 0)
        while (overlay_next_change(findings->overlay, &change))
            reckoning_add(reckoning, &change);

    const Change *shown = reckoning_result(reckoning);

    if (shown == NULL)
        return (KeyResult){NO_ROW, 0, reckoning->reset, reckoning->highest};
    return (KeyResult){
        row_id(findings->members[row_slot(shown->origin)].entry->slot, row_position(shown->origin)),
        shown->sequence, reckoning->reset, reckoning->highest};
}

bool resolver_find(Resolver *resolver, const KeyBound *key, KeyResult *result)
{
    MemoryContext caller = MemoryContextSwitchTo(resolver->work);
    Findings *findings = part_members(resolver);
    bool is_first = findings->overlay == NULL;

    if (is_first)
        findings_load_overlay(resolver);

    bool possible = findings->in_memory || (is_first && resolver->sieve != NULL);

    if (possible)
        *result = reckon_one_key(resolver, key);
    MemoryContextSwitchTo(caller);
    return possible;
}
