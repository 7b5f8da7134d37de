/* Reads the options whose values are intervals, and refuses new values that could mislead. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "storage/relation/option_interval.h"
#include "storage/relation/option_list.h"

static Interval read_in_style(const char *text, int style)
{
    MemoryContext context = CurrentMemoryContext;
    Interval *interval = palloc0(sizeof(Interval));
    int callers_style = IntervalStyle;

    PG_TRY();
    {
        IntervalStyle = style;
        *interval = *DatumGetIntervalP(DirectFunctionCall3(
            interval_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
        IntervalStyle = callers_style;
    }
    PG_CATCH();
    {
        IntervalStyle = callers_style;
        if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
            PG_RE_THROW();
        MemoryContextSwitchTo(context);
        FlushErrorState();
    }
    PG_END_TRY();
    return *interval;
}

Interval option_interval_read(const char *text)
{
    return read_in_style(text, INTSTYLE_POSTGRES);
}

/* A number with no unit counts in the last field of `range`. False also for ISO 8601. */
static bool decode(const char *text, int range, struct pg_itm_in *parts)
{
    char room[256];
    char *fields[MAXDATEFIELDS];
    int types[MAXDATEFIELDS];
    int count;
    int kind;

    *parts = (struct pg_itm_in){0};
    return ParseDateTime(text, room, sizeof(room), fields, types, MAXDATEFIELDS, &count) == 0 &&
           DecodeInterval(fields, types, count, range, &kind, parts) == 0;
}

static bool lacks_unit(const char *text)
{
    struct pg_itm_in seconds;
    struct pg_itm_in minutes;

    return decode(text, INTERVAL_MASK(SECOND), &seconds) &&
           (!decode(text, INTERVAL_MASK(MINUTE), &minutes) || seconds.tm_usec != minutes.tm_usec);
}

static void check_new(const char *name, const char *text, bool restoring)
{
    Interval stored = option_interval_read(text);
    Interval meant = read_in_style(text, IntervalStyle);

    if (lacks_unit(text))
        ereport(restoring ? WARNING : ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                 errmsg("value \"%s\" for option \"%s\" needs a unit", text, name),
                 errdetail("A number with no unit stands for seconds."),
                 errhint("Write the unit, as in '90 days'.")));
    if (!restoring &&
        (stored.month != meant.month || stored.day != meant.day || stored.time != meant.time))
        ereport(ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                 errmsg("value \"%s\" for option \"%s\" depends on IntervalStyle", text, name),
                 errhint("Give every field a sign of its own.")));
}

void option_interval_check_new(const List *clause, bool restoring)
{
    ListCell *cell;

    foreach (cell, clause)
        if (option_id(lfirst(cell)) == OPTION_EXPIRE_AFTER ||
            option_id(lfirst(cell)) == OPTION_COMPACT_WITHIN)
            check_new(lfirst_node(DefElem, cell)->defname, option_text(lfirst(cell)), restoring);
}
