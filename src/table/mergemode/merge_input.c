/* Bounds a segment's keys, versions and sequence numbers without reading its rows. */
#include "postgres.h"

#include "utils/datum.h"

#include "table/mergemode/merge_input.h"

static void set_version(Change *change, const ZoneColumn *column, Datum version)
{
    change->version_is_null = false;
    change->version = datumCopy(version, column->by_value, column->length);
}

MergeInput merge_input_describe(Relation rel, MergeRule *rule, const Entry *entry, uint64 vectors)
{
    MergeInput member = {.entry = entry, .range = cluster_key_range_unbounded, .vectors = vectors};
    const ZoneColumn *versions = &rule->version_order;
    Zone zone;

    if (entry->kind == ENTRY_TAIL)
        return member;

    Segment *segment = segment_open(rel, entry);

    cluster_key_range_read(&rule->order, segment, entry, &member.range);
    member.floor = (Change){.version_is_null = true, .sequence = entry->sequence};
    member.ceiling = (Change){.version_is_null = true, .sequence = entry->last_sequence};
    member.has_ceiling = rule->version_column == InvalidAttrNumber;
    if (!member.has_ceiling && zone_read(segment, versions, &zone)) {
        member.has_ceiling = zone.nulls == zone.rows || zone.ordered.has_high;
        if (zone.ordered.has_high)
            set_version(&member.ceiling, versions, zone.ordered.high);
        if (zone.ordered.has_low && zone.nulls == 0)
            set_version(&member.floor, versions, zone.ordered.low);
    }
    segment_close(segment);
    return member;
}

int merge_input_compare_generations(const void *left, const void *right)
{
    uint64 a = ((const MergeInput *)left)->entry->generation;
    uint64 b = ((const MergeInput *)right)->entry->generation;

    return (a > b) - (a < b);
}
