/* The three rules by which a key's rows give its result. */
#include "postgres.h"

#include "utils/datum.h"

#include "table/mergemode/version_picker.h"

static inline void keep(const MergeRule *rule, KeptChange *kept, const Change *change)
{
    merge_rules_copy_change(&kept->change, change);
    kept->is_set = true;
    if (!change->version_is_null && !rule->version_order.by_value)
        kept->change.version = PointerGetDatum(
            packed_room_copy(&kept->room, DatumGetPointer(change->version),
                             datumGetSize(change->version, false, rule->version_order.length)));
}

void version_picker_start(VersionPicker *reckoning, MergeRule *rule)
{
    reckoning->rule = rule;
    reckoning->reset = 0;
    reckoning->highest = 0;
    reckoning->sum = 0;
    reckoning->best.is_set = false;
    reckoning->latest.is_set = false;
    reckoning->aside.is_set = false;
}

static inline void keep_if_newer(MergeRule *rule, KeptChange *best, const Change *change)
{
    int order = best->is_set ? merge_rules_compare_versions(rule, change, &best->change) : 1;

    if (order > 0 || (order == 0 && change->sequence > best->change.sequence))
        keep(rule, best, change);
}

static void add_to_version(VersionPicker *reckoning, const Change *change)
{
    const Change *latest = &reckoning->latest.change;

    reckoning->sum += change->weight;
    if (!reckoning->latest.is_set ||
        (change->kind == CHANGE_STATE &&
         (latest->kind != CHANGE_STATE || change->sequence > latest->sequence)))
        keep(reckoning->rule, &reckoning->latest, change);
}

/* The row that was set aside joins its version, or at the very end makes one of its own. */
static void end_version(VersionPicker *reckoning)
{
    KeptChange *aside = &reckoning->aside;
    KeptChange *latest = &reckoning->latest;

    if (aside->is_set &&
        (!latest->is_set ||
         merge_rules_compare_versions(reckoning->rule, &aside->change, &latest->change) == 0)) {
        aside->is_set = false;
        if (aside->change.sequence > reckoning->reset)
            add_to_version(reckoning, &aside->change);
    }
    if (reckoning->sum > 0 && latest->change.kind == CHANGE_STATE) {
        keep_if_newer(reckoning->rule, &reckoning->best, &latest->change);
        if (reckoning->visit != NULL)
            reckoning->visit(reckoning->visit_arg, &latest->change);
    }
    latest->is_set = false;
    reckoning->sum = 0;
}

void version_picker_add(VersionPicker *reckoning, const Change *change)
{
    MergeRule *rule = reckoning->rule;

    reckoning->highest = Max(reckoning->highest, change->sequence);
    if (change->kind == CHANGE_RESET)
        reckoning->reset = Max(reckoning->reset, change->sequence);
    if (change->sequence <= reckoning->reset)
        return;

    if (rule->mode == MERGE_MODE_VERSIONED_COLLAPSING) {
        if (reckoning->latest.is_set &&
            merge_rules_compare_versions(rule, change, &reckoning->latest.change) != 0)
            end_version(reckoning);
        add_to_version(reckoning, change);
        return;
    }
    reckoning->sum += change->weight;
    if (rule->mode == MERGE_MODE_REPLACING || change->kind == CHANGE_STATE)
        keep_if_newer(rule, &reckoning->best, change);
}

void version_picker_add_first(VersionPicker *reckoning, const Change *change)
{
    reckoning->highest = Max(reckoning->highest, change->sequence);
    keep(reckoning->rule, &reckoning->aside, change);
}

const Change *version_picker_result(VersionPicker *reckoning)
{
    MergeMode mode = reckoning->rule->mode;
    const Change *best = &reckoning->best.change;

    if (mode == MERGE_MODE_VERSIONED_COLLAPSING) {
        while (reckoning->latest.is_set || reckoning->aside.is_set)
            end_version(reckoning);
    } else if (reckoning->aside.is_set) {
        reckoning->aside.is_set = false;
        version_picker_add(reckoning, &reckoning->aside.change);
    }
    if (!reckoning->best.is_set || best->kind != CHANGE_STATE)
        return NULL;
    if (mode == MERGE_MODE_COLLAPSING && reckoning->sum < (best->sequence != reckoning->highest))
        return NULL;
    return best;
}
