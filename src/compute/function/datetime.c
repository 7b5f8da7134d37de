/*
 * Functions of dates and timestamps. Those of the time of day are arithmetic on the local time.
 * Those that depend on the local day alone are left to core, which is asked once for each day.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "compute/expr/call.h"
#include "compute/function/float.h"
#include "compute/function/integer.h"
#include "compute/function/localtime.h"

#define DAY_SLOTS 4096
#define NO_DAY PG_INT32_MIN
#define NO_UNIT (-1)
#define UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

/* The results for some days, each in the slot that its low bits name. */
typedef struct DayTable {
    int32 days[DAY_SLOTS];
    int64 results[DAY_SLOTS];
    int64 low; /* bounds of all the results */
    int64 high;
} DayTable;

typedef struct Calendar {
    ExprNode *time;      /* the argument that is a date or timestamp */
    ExprNode *zone_name; /* or NULL for the session's zone */
    ExprNode *local;     /* holds intermediate results */
    int unit;            /* a DTK_ code */
    pg_tz *zone;
    OffsetTable *offsets;
    DayTable *days;
} Calendar;

/* The variant says which argument is the time. All others must be scalars. */
static bool accept_scalars(const Call *call, List *args, KernelSetup *setup)
{
    Calendar *calendar = palloc0(sizeof(Calendar));

    for (int i = 0; i < call->count; i++)
        if (i != call->kernel.variant && !call->args[i]->scalar)
            return false;
    calendar->time = call->args[call->kernel.variant];
    calendar->local = expr_node_create(call->term.program, sizeof(ExprNode), INT8OID);
    if (call->kernel.function == F_TIMEZONE_TEXT_TIMESTAMPTZ)
        calendar->zone_name = call->args[0];
    else if (call->kernel.function == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT)
        calendar->zone_name = call->args[2];
    setup->state = calendar;
    return true;
}

/* Which names the first argument may have. extract() knows more of them than date_trunc(). */
typedef enum Naming {
    NAMES_NONE,
    NAMES_UNIT,
    NAMES_FIELD
} Naming;

static int decode_unit(Datum name, Naming naming)
{
    const text *unit = DatumGetTextPP(name);
    char *lower = downcase_truncate_identifier(VARDATA_ANY(unit), VARSIZE_ANY_EXHDR(unit), false);
    int code;
    int kind = DecodeUnits(0, lower, &code);

    if (kind == UNKNOWN_FIELD && naming == NAMES_FIELD)
        kind = DecodeSpecial(0, lower, &code);
    pfree(lower);
    return kind == UNITS || (kind == RESERV && code == DTK_EPOCH) ? code : NO_UNIT;
}

/* Reads the scalars and bounds the time; NULL unless the times are all ordinary. */
static Calendar *prepare(Call *call, Rows *rows, Naming naming)
{
    Calendar *calendar = call->state;
    int64 limit = calendar->time->type == DATEOID ? ORDINARY_DAYS : ORDINARY_TIME;

    if (program_outdates(call->term.program, &call->state_scan) ||
        (!calendar->zone_name && calendar->zone != session_timezone)) {
        calendar->unit =
            naming == NAMES_NONE ? NO_UNIT : decode_unit(call->args[0]->vector.values[0], naming);
        calendar->zone = calendar->zone_name
                             ? localtime_named_zone(calendar->zone_name->vector.values[0])
                             : session_timezone;
        if (calendar->days)
            pfree(calendar->days);
        calendar->days = NULL;
    }
    calendar->local->vector.nulls = call->term.vector.nulls;
    return calendar->zone && expr_node_within(calendar->time, rows, -limit, limit) ? calendar
                                                                                   : NULL;
}

/* The local times of a timestamp of either kind, or NULL. */
static const ExprNode *local_times(Calendar *calendar, Rows *rows)
{
    if (calendar->time->type != TIMESTAMPTZOID)
        return calendar->time;
    if (!calendar->offsets)
        calendar->offsets =
            MemoryContextAllocZero(calendar->local->program->memory, sizeof(OffsetTable));
    if (!localtime_convert(calendar->offsets, calendar->zone, calendar->time, rows,
                           calendar->local))
        return NULL;
    return calendar->local;
}

/* Sets the result to how many whole units there are in the times; to a constant if it can. */
static void count_units(ExprNode *result, const ExprNode *times, Rows *rows, int64 unit)
{
    int64 first = number_quotient(times->vector.low, unit, ROUND_DOWN);

    if (first == number_quotient(times->vector.high, unit, ROUND_DOWN)) {
        expr_node_return_constant(result, Int64GetDatum(first));
        expr_node_return_bounds(result, first, first);
    } else
        integer_return_quotient(result, times, rows, unit, ROUND_DOWN);
}

/* Rounds times down to a multiple of the unit, and adds an offset. */
static void round_down(ExprNode *result, const ExprNode *times, Rows *rows, int64 unit,
                       int64 offset)
{
    count_units(result, times, rows, unit);
    if (result->vector.form == VECTOR_CONSTANT)
        expr_node_return_constant(result, Int64GetDatum(result->vector.low * unit + offset));
    else
        integer_return_affine(result, result, rows, unit, offset);
}

static pg_noinline void learn_day(Call *call, DayTable *table, int row, int32 day)
{
    bool is_null;
    Datum value = call_row(call, row, &is_null);
    int64 result = (int64)value;
    int scale = 0;

    if (is_null || (!call->term.by_value && !numeric_to_decimal(value, &result, &scale)) ||
        scale != 0)
        elog(ERROR, "unexpected result of function %u", call->kernel.function);
    table->days[day & (DAY_SLOTS - 1)] = day;
    table->results[day & (DAY_SLOTS - 1)] = result;
    table->low = Min(table->low, result);
    table->high = Max(table->high, result);
}

static DayTable *day_table(Calendar *calendar)
{
    if (!calendar->days) {
        DayTable *table = MemoryContextAlloc(calendar->local->program->memory, sizeof(DayTable));

        for (int i = 0; i < DAY_SLOTS; i++)
            table->days[i] = NO_DAY;
        table->low = PG_INT64_MAX;
        table->high = PG_INT64_MIN;
        calendar->days = table;
    }
    return calendar->days;
}

/* For a function whose result depends on the local day alone. */
static bool look_up_days(Call *call, Calendar *calendar, Rows *rows)
{
    ExprNode *term = &call->term;
    const ExprNode *local = local_times(calendar, rows);
    DayTable *table = day_table(calendar);
    int64 *out = expr_node_values(term);
    const int64 *days;

    if (!local)
        return false;
    if (local->type != DATEOID) {
        integer_return_quotient(calendar->local, local, rows, USECS_PER_DAY, ROUND_DOWN);
        local = calendar->local;
    }
    days = expr_node_integers(local);
    foreach_row (row, rows, term->vector.nulls) {
        int32 day = (int32)days[row];

        if (unlikely(table->days[day & (DAY_SLOTS - 1)] != day))
            learn_day(call, table, row, day);
        out[row] = table->results[day & (DAY_SLOTS - 1)];
    }
    expr_node_return_flat(term);
    if (term->type != FLOAT8OID && table->low <= table->high)
        expr_node_return_bounds(term, table->low, table->high);
    if (!term->by_value)
        term->vector.form = VECTOR_DECIMAL;
    return true;
}

static bool depends_on_day(int unit)
{
    static const int units[] = {DTK_DAY,  DTK_WEEK,   DTK_MONTH,   DTK_QUARTER,
                                DTK_YEAR, DTK_DECADE, DTK_CENTURY, DTK_MILLENNIUM,
                                DTK_DOW,  DTK_ISODOW, DTK_DOY,     DTK_ISOYEAR};

    for (size_t i = 0; i < lengthof(units); i++)
        if (units[i] == unit)
            return true;
    return false;
}

/* Zero for a unit that is longer than a day, or no length of time. */
static int64 unit_length(int unit)
{
    switch (unit) {
    case DTK_DAY:
        return USECS_PER_DAY;
    case DTK_HOUR:
        return USECS_PER_HOUR;
    case DTK_MINUTE:
        return USECS_PER_MINUTE;
    case DTK_SECOND:
        return USECS_PER_SEC;
    case DTK_MILLISEC:
        return 1000;
    default:
        return 0;
    }
}

NUMBER_MAP(map_subtract, a - b);

static bool compute_trunc(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_UNIT);
    int64 length = calendar ? unit_length(calendar->unit) : 0;
    ExprNode *term = &call->term;
    const ExprNode *local;

    if (length == 0)
        return calendar && depends_on_day(calendar->unit) && look_up_days(call, calendar, rows);
    local = local_times(calendar, rows);
    if (!local)
        return false;
    if (local == calendar->time || calendar->offsets->steady) {
        round_down(term, local, rows, length,
                   local == calendar->time ? 0 : -calendar->offsets->offset);
        return true;
    }

    /* Midnight has an offset of its own, but shorter units keep that of the moment. */
    if (calendar->unit == DTK_DAY)
        return look_up_days(call, calendar, rows);
    integer_return_remainder(term, local, rows, length, ROUND_DOWN);
    map_subtract(rows, expr_node_integers(calendar->time), term->values, 0, 0, term->values);
    expr_node_return_bounds(term, calendar->time->vector.low - length, calendar->time->vector.high);
    return true;
}

/* Sets the result to a field of the time of day, as integers; gives their scale, or -1. */
static int clock_field(ExprNode *term, Calendar *calendar, Rows *rows)
{
    int unit = calendar->unit;
    const ExprNode *local = local_times(calendar, rows);

    if (!local)
        return -1;
    if (unit == DTK_HOUR || unit == DTK_MINUTE) {
        integer_return_quotient(term, local, rows, unit_length(unit), ROUND_DOWN);
        integer_return_remainder(term, term, rows, unit == DTK_HOUR ? HOURS_PER_DAY : MINS_PER_HOUR,
                                 ROUND_DOWN);
        return 0;
    }

    /* date_part() adds the fraction to the seconds, which rounds otherwise than dividing. */
    if (unit != DTK_MICROSEC && (term->by_value || (unit != DTK_SECOND && unit != DTK_MILLISEC)))
        return -1;
    integer_return_remainder(term, local, rows, USECS_PER_MINUTE, ROUND_DOWN);
    return unit == DTK_SECOND ? 6 : unit == DTK_MILLISEC ? 3 : 0;
}

static bool compute_field(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_FIELD);
    ExprNode *term = &call->term;
    int scale = 6;

    if (!calendar)
        return false;
    if (depends_on_day(calendar->unit) ||
        (calendar->unit == DTK_EPOCH && calendar->time->type == DATEOID))
        return look_up_days(call, calendar, rows);
    if (calendar->time->type == DATEOID)
        return false;
    if (calendar->unit == DTK_EPOCH)
        integer_return_affine(term, calendar->time, rows, 1, -UNIX_EPOCH);
    else if ((scale = clock_field(term, calendar, rows)) < 0)
        return false;
    if (term->by_value)
        float_return_ratio(term, term, rows, (double)number_power(scale));
    else {
        term->vector.form = VECTOR_DECIMAL;
        term->vector.scale = scale;
    }
    return true;
}

/* To a date, a time or a timestamp without time zone. */
static bool compute_local(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_NONE);
    const ExprNode *local = calendar ? local_times(calendar, rows) : NULL;
    ExprNode *term = &call->term;

    if (!local)
        return false;
    if (term->type == DATEOID)
        count_units(term, local, rows, USECS_PER_DAY);
    else if (term->type == TIMEOID)
        integer_return_remainder(term, local, rows, USECS_PER_DAY, ROUND_DOWN);
    else
        integer_return_affine(term, local, rows, local->type == DATEOID ? USECS_PER_DAY : 1, 0);
    return true;
}

static bool compute_midnight(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_NONE);

    return calendar && look_up_days(call, calendar, rows);
}

/* An interval without months, in microseconds, if that is an ordinary length of time. */
static bool interval_length(const ExprNode *scalar, bool with_days, int64 *length)
{
    const Interval *interval = DatumGetIntervalP(scalar->vector.values[0]);
    int128 total = (int128)interval->day * USECS_PER_DAY + interval->time;

    *length = (int64)total;
    return interval->month == 0 && abs(interval->day / ORDINARY_DAYS) == 0 &&
           (with_days || interval->day == 0) && total > -ORDINARY_TIME && total < ORDINARY_TIME;
}

static bool compute_bin(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_NONE);
    int64 origin = expr_node_integers(call->args[2])[0];
    int64 stride;

    if (!calendar || !interval_length(call->args[0], true, &stride) || stride <= 0 ||
        stride > ORDINARY_TIME / 2 || origin < -ORDINARY_TIME || origin > ORDINARY_TIME)
        return false;
    integer_return_affine(calendar->local, calendar->time, rows, 1, -origin);
    round_down(&call->term, calendar->local, rows, stride, origin);
    return true;
}

static bool compute_shift(Call *call, Rows *rows)
{
    Calendar *calendar = prepare(call, rows, NAMES_NONE);
    Oid function = call->kernel.function;
    int64 length;

    if (!calendar || !interval_length(call->args[1], call->term.type == TIMESTAMPOID, &length))
        return false;
    if (function == F_TIMESTAMP_MI_INTERVAL || function == F_TIMESTAMPTZ_MI_INTERVAL)
        length = -length;
    integer_return_affine(&call->term, calendar->time, rows, 1, length);
    return true;
}

static bool compute_days(Call *call, Rows *rows)
{
    return expr_node_within(call->args[0], rows, -ORDINARY_DAYS, ORDINARY_DAYS) &&
           expr_node_within(call->args[1], rows, -ORDINARY_DAYS, ORDINARY_DAYS) &&
           integer_combine(call, rows, call->kernel.variant, 1, 1);
}

const Kernel calendar_kernels[] = {
    {F_DATE_TRUNC_TEXT_TIMESTAMP, 1, .compute = compute_trunc, .accept = accept_scalars},
    {F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 1, .compute = compute_trunc, .accept = accept_scalars},
    {F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 1, .compute = compute_trunc, .accept = accept_scalars},
    {F_EXTRACT_TEXT_DATE, 1, .compute = compute_field, .accept = accept_scalars},
    {F_EXTRACT_TEXT_TIMESTAMP, 1, .compute = compute_field, .accept = accept_scalars},
    {F_EXTRACT_TEXT_TIMESTAMPTZ, 1, .compute = compute_field, .accept = accept_scalars},
    {F_DATE_PART_TEXT_TIMESTAMP, 1, .compute = compute_field, .accept = accept_scalars},
    {F_DATE_PART_TEXT_TIMESTAMPTZ, 1, .compute = compute_field, .accept = accept_scalars},
    {F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 1, .compute = compute_bin, .accept = accept_scalars},
    {F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 1, .compute = compute_bin,
     .accept = accept_scalars},
    {F_TIMEZONE_TEXT_TIMESTAMPTZ, 1, .compute = compute_local, .accept = accept_scalars},
    {F_DATE_TIMESTAMP, 0, .compute = compute_local, .accept = accept_scalars},
    {F_DATE_TIMESTAMPTZ, 0, .compute = compute_local, .accept = accept_scalars},
    {F_TIME_TIMESTAMP, 0, .compute = compute_local, .accept = accept_scalars},
    {F_TIME_TIMESTAMPTZ, 0, .compute = compute_local, .accept = accept_scalars},
    {F_TIMESTAMP_DATE, 0, .compute = compute_local, .accept = accept_scalars},
    {F_TIMESTAMP_TIMESTAMPTZ, 0, .compute = compute_local, .accept = accept_scalars},
    {F_TIMESTAMPTZ_DATE, 0, .compute = compute_midnight, .accept = accept_scalars},
    {F_TIMESTAMP_PL_INTERVAL, 0, .compute = compute_shift, .accept = accept_scalars},
    {F_TIMESTAMP_MI_INTERVAL, 0, .compute = compute_shift, .accept = accept_scalars},
    {F_TIMESTAMPTZ_PL_INTERVAL, 0, .compute = compute_shift, .accept = accept_scalars},
    {F_TIMESTAMPTZ_MI_INTERVAL, 0, .compute = compute_shift, .accept = accept_scalars},
    {F_DATE_PLI, ARITHMETIC_ADD, .compute = compute_days},
    {F_DATE_MII, ARITHMETIC_SUBTRACT, .compute = compute_days},
    {F_DATE_MI, ARITHMETIC_SUBTRACT, .compute = compute_days},
    {0},
};
