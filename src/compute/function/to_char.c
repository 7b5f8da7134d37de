/*
 * to_char() of timestamps, in a constant format of well-known fields. If the finest is a minute or
 * longer, core is asked once for each such period, and the results make a dictionary. Otherwise the
 * fields must be plain numbers, which are printed here.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "compute/function/integer.h"
#include "compute/function/localtime.h"
#include "compute/function/string.h"
#include "compute/function/text_result.h"

#define LONGEST_FORMAT 64
#define PERIODS 8192

typedef enum Part {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_COUNT
} Part;

typedef struct Field {
    const char *name;
    int64 period; /* for which it stays the same, in microseconds; 0 if it is not supported */
    int width;    /* 0 if only core can print it */
    Part part;
} Field;

/* Core takes the longest name that fits. Each of its names that begins with one here is here. */
static const Field fields[] = {
    {"YYYY", USECS_PER_DAY, 4, PART_YEAR},
    {"MM", USECS_PER_DAY, 2, PART_MONTH},
    {"DDD", .period = USECS_PER_DAY},
    {"DD", USECS_PER_DAY, 2, PART_DAY},
    {"HH24", USECS_PER_HOUR, 2, PART_HOUR},
    {"MI", USECS_PER_MINUTE, 2, PART_MINUTE},
    {"SSSS", .period = 0},
    {"SS", USECS_PER_SEC, 2, PART_SECOND},
    {"MS", 1000, 3, PART_MILLISECOND},
    {"US", 1, 6, PART_MICROSECOND},
    {"YYY", .period = USECS_PER_DAY},
    {"YY", .period = USECS_PER_DAY},
    {"IYYY", .period = USECS_PER_DAY},
    {"IW", .period = USECS_PER_DAY},
    {"WW", .period = USECS_PER_DAY},
    {"Q", .period = USECS_PER_DAY},
    {"Month", .period = USECS_PER_DAY},
    {"Mon", .period = USECS_PER_DAY},
    {"MONTH", .period = USECS_PER_DAY},
    {"MON", .period = USECS_PER_DAY},
    {"Day", .period = USECS_PER_DAY},
    {"DAY", .period = USECS_PER_DAY},
    {"Dy", .period = USECS_PER_DAY},
    {"DY", .period = USECS_PER_DAY},
    {"HH12", .period = USECS_PER_HOUR},
    {"HH", .period = USECS_PER_HOUR},
    {"AM", .period = USECS_PER_HOUR},
    {"PM", .period = USECS_PER_HOUR},
};

typedef struct Format {
    int64 period;
    bool is_printable;

    /* If it is: the result with gaps, and the field that goes at each place. */
    int length;
    char literals[3 * LONGEST_FORMAT];
    int field_count;
    const Field *fields[LONGEST_FORMAT];
    int places[LONGEST_FORMAT];

    ExprNode *local;
    OffsetTable *offsets;

    /* The results for PERIODS periods from the first, or 0. Local times make the zone immaterial.
     */
    MemoryContext memory;
    int64 first_period;
    ComputedDictionary results;
    uint32 *codes;
} Format;

/* Each of these returns where what it read ends, or NULL. */

static const char *read_field(Format *format, const char *at)
{
    bool is_unpadded = strncmp(at, "FM", 2) == 0;

    at += is_unpadded ? 2 : 0;
    for (const Field *field = fields; field < fields + lengthof(fields); field++) {
        if (strncmp(at, field->name, strlen(field->name)) != 0)
            continue;
        format->period = Min(format->period, field->period);
        format->is_printable &= field->width > 0 && !is_unpadded;
        format->fields[format->field_count] = field;
        format->places[format->field_count++] = format->length;
        format->length += field->width;
        return at + strlen(field->name);
    }
    return NULL;
}

static const char *read_quoted(Format *format, const char *at)
{
    for (; *at != '"'; at++) {
        if (*at == '\0' || *at == '\\')
            return NULL;
        format->literals[format->length++] = *at;
    }
    return at + 1;
}

static bool accept_format(const Call *call, List *args, KernelSetup *setup)
{
    Bytes source;

    if (!string_constant(lsecond(args), &source) || source.length == 0 ||
        source.length > LONGEST_FORMAT)
        return false;

    Format *format = palloc0(sizeof(Format));
    const char *at = pnstrdup(source.data, source.length);

    format->period = USECS_PER_DAY;
    format->is_printable = true;
    while (at && *at != '\0') {
        if (strchr("-/:., _", *at))
            format->literals[format->length++] = *at++;
        else
            at = *at == '"' ? read_quoted(format, at + 1) : read_field(format, at);
    }
    format->local = expr_node_create(call->node.program, sizeof(ExprNode), INT8OID);
    setup->state = format;
    return at && format->period > 0 && (format->is_printable || format->period >= USECS_PER_MINUTE);
}

/* Makes sure that the dictionary has a place for these periods, if it can. */
static bool cover_periods(Format *format, int64 low, int64 high)
{
    MemoryContext parent = format->local->program->memory;

    if (format->memory && low >= format->first_period && high < format->first_period + PERIODS)
        return true;
    if (high - low >= PERIODS)
        return false;
    if (!format->memory) {
        format->memory = AllocSetContextCreate(parent, "to_char", ALLOCSET_DEFAULT_SIZES);
        format->codes = MemoryContextAlloc(parent, VECTOR_ROWS * sizeof(uint32));
    }
    MemoryContextReset(format->memory);
    format->first_period = low - (PERIODS - 1 - (high - low)) / 2;
    computed_dictionary_init(
        &format->results, MemoryContextAllocZero(format->memory, PERIODS * sizeof(Datum)), PERIODS);
    return true;
}

static bool look_up_periods(Call *call, const ExprNode *times, Rows *rows)
{
    Format *format = call->state;
    ExprNode *node = &call->node;

    integer_return_quotient(node, times, rows, format->period, ROUND_DOWN);
    if (!cover_periods(format, node->vector.low, node->vector.high))
        return false;

    const int64 *periods = expr_node_integers(node);
    Datum *entries = format->results.entries;

    memset(format->codes, 0, rows->end * sizeof(uint32));
    foreach_row (row, rows, node->vector.nulls) {
        uint32 code = (uint32)(periods[row] - format->first_period);
        bool is_null;

        if (unlikely(!entries[code]))
            entries[code] = expr_node_keep(node, call_row(call, row, &is_null), format->memory);
        format->codes[row] = code;
    }
    node->vector = (Vector){.form = VECTOR_DICTIONARY,
                            .nulls = node->vector.nulls,
                            .codes = format->codes,
                            .dictionary = &format->results.dictionary};
    return true;
}

static void print_times(Call *call, const int64 *times, Rows *rows)
{
    const Format *format = call->state;
    int parts[PART_COUNT] = {0};
    int64 last_day = PG_INT64_MIN;

    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        int64 day = times[row] / USECS_PER_DAY - (times[row] % USECS_PER_DAY < 0);
        int64 clock = times[row] - day * USECS_PER_DAY;
        int seconds = (int)(clock / USECS_PER_SEC);
        char *out = text_result_add(call, row, format->length);

        if (day != last_day)
            j2date((int)day + POSTGRES_EPOCH_JDATE, &parts[PART_YEAR], &parts[PART_MONTH],
                   &parts[PART_DAY]);
        last_day = day;
        parts[PART_HOUR] = seconds / SECS_PER_HOUR;
        parts[PART_MINUTE] = seconds / SECS_PER_MINUTE % MINS_PER_HOUR;
        parts[PART_SECOND] = seconds % SECS_PER_MINUTE;
        parts[PART_MICROSECOND] = (int)(clock % USECS_PER_SEC);
        parts[PART_MILLISECOND] = parts[PART_MICROSECOND] / 1000;
        memcpy(out, format->literals, format->length);
        for (int i = 0; i < format->field_count; i++) {
            uint32 number = parts[format->fields[i]->part];

            for (int digit = format->fields[i]->width - 1; digit >= 0; digit--, number /= 10)
                out[format->places[i] + digit] = (char)('0' + number % 10);
        }
    }
}

static bool compute_to_char(Call *call, Rows *rows)
{
    Format *format = call->state;
    ExprNode *times = call->args[0];

    if (!expr_node_within(times, rows, -ORDINARY_TIME, ORDINARY_TIME))
        return false;
    if (times->type == TIMESTAMPTZOID) {
        if (!format->offsets)
            format->offsets = MemoryContextAllocZero(times->program->memory, sizeof(OffsetTable));
        format->local->vector.nulls = call->node.vector.nulls;
        if (!localtime_convert(format->offsets, session_timezone, times, rows, format->local))
            return false;
        times = format->local;
    }
    if (format->period >= USECS_PER_MINUTE && look_up_periods(call, times, rows))
        return true;
    if (format->is_printable)
        print_times(call, expr_node_integers(times), rows);
    return format->is_printable;
}

const Kernel to_char_kernels[] = {
    {F_TO_CHAR_TIMESTAMP_TEXT, 0, .compute = compute_to_char, .accept = accept_format},
    {F_TO_CHAR_TIMESTAMPTZ_TEXT, 0, .compute = compute_to_char, .accept = accept_format},
    {0},
};
