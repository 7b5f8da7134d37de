/* Turns moments into local times, by a table of the offsets that a time zone has had. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compute/expr/call.h"
#include "compute/function/integer.h"
#include "compute/function/localtime.h"

/* No offset in a table is as large as this, nor changes by as much. */
#define STEADY_MARGIN (2 * USECS_PER_DAY)

/* A table is made this much wider than needed, since the next vector is likely to lie nearby. */
#define TABLE_MARGIN (400 * USECS_PER_DAY)

#define FEW_CHANGES 6

NUMBER_MAP(map_step, b + (a >= p ? q : 0));

static bool fill_table(OffsetTable *table, pg_tz *zone, int64 from, int64 until)
{
    pg_time_t time = timestamptz_to_time_t(from) - 1;

    table->zone = NULL;
    for (table->count = 0; table->count < MOST_OFFSETS;) {
        const struct pg_tm *fields = pg_localtime(&time, zone);
        long before;
        long after;
        int is_dst;
        pg_time_t change;
        int found;

        /* A POSIX specification may be a week away from UTC. */
        if (!fields || labs(fields->tm_gmtoff) >= SECS_PER_DAY)
            return false;
        table->starts[table->count] = time_t_to_timestamptz(time);
        table->offsets[table->count++] = fields->tm_gmtoff * USECS_PER_SEC;
        found = pg_next_dst_boundary(&time, &before, &is_dst, &change, &after, &is_dst, zone);
        if (found < 0)
            return false;
        if (found == 0 || change > timestamptz_to_time_t(until) + 1) {
            table->starts[table->count] = found ? time_t_to_timestamptz(change) : PG_INT64_MAX;
            table->zone = zone;
            return true;
        }
        time = change;
    }
    return false;
}

static bool cover(OffsetTable *table, pg_tz *zone, int64 from, int64 until)
{
    if (table->zone == zone && table->starts[0] <= from && until < table->starts[table->count])
        return true;
    return fill_table(table, zone, from - TABLE_MARGIN, until + TABLE_MARGIN);
}

/* The last of `count` entries from `first` that starts no later than the moment. */
static inline int find_entry(const OffsetTable *table, int first, int count, int64 moment)
{
    while (count > 1) {
        int half = count / 2;

        first += table->starts[first + half] <= moment ? half : 0;
        count -= half;
    }
    return first;
}

bool localtime_convert(OffsetTable *table, pg_tz *zone, const ExprNode *moments, Rows *rows,
                       ExprNode *local)
{
    const int64 *values = expr_node_integers(moments);
    int64 low = moments->vector.low;
    int64 high = moments->vector.high;
    int64 *out = expr_node_values(local);
    int first;
    int last;

    if (!cover(table, zone, low - STEADY_MARGIN, high + STEADY_MARGIN))
        return false;
    first = find_entry(table, 0, table->count, low);
    last = find_entry(table, 0, table->count, high);
    table->offset = table->offsets[first];
    table->steady = table->starts[first] <= low - STEADY_MARGIN &&
                    high + STEADY_MARGIN < table->starts[first + 1];
    integer_return_affine(local, moments, rows, 1, table->offset);
    if (first == last)
        return true;

    if (last - first <= FEW_CHANGES) {
        for (int i = first + 1; i <= last; i++)
            map_step(rows, values, i == first + 1 ? expr_node_integers(local) : out,
                     table->starts[i], table->offsets[i] - table->offsets[i - 1], out);
    } else {
        foreach_row (row, rows, NULL)
            out[row] = values[row] +
                       table->offsets[find_entry(table, first, last - first + 1, values[row])];
    }
    expr_node_return_flat(local);
    expr_node_return_bounds(local, low - USECS_PER_DAY, high + USECS_PER_DAY);
    return true;
}

/* Core tries abbreviations first, and none has a slash. Leap seconds are left to it as well. */
pg_tz *localtime_named_zone(Datum name)
{
    char buffer[TZ_STRLEN_MAX + 1];
    pg_tz *zone;

    text_to_cstring_buffer(DatumGetTextPP(name), buffer, sizeof(buffer));
    if (!strchr(buffer, '/') && pg_strcasecmp(buffer, "UTC") != 0)
        return NULL;
    zone = pg_tzset(buffer);
    return zone && pg_tz_acceptable(zone) ? zone : NULL;
}
