/* Turns options as written into TableOptions, and says what is wrong with them. */
#include "postgres.h"

#include <ctype.h>
#include <math.h>

#include "lib/stringinfo.h"
#include "storage/relation/option_columns.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "codec/base/vector.h"
#include "compat.h"
#include "storage/relation/option_interval.h"
#include "storage/relation/option_parse.h"

#define MIN_SEGMENT_ROWS 1024
#define MIN_BUCKET_SIZE (64.0 * 1024)
#define MAX_BUCKET_SIZE (1024.0 * 1024 * 1024 * 1024)
#define MAX_OVERLAP_THRESHOLD 1000000
#define MAX_COMPRESSION_LEVEL 22
#define MAX_EXPIRY_YEARS 5000 /* so that now() less the interval is still a timestamp */

static const char *const curves[] = {"linear", "zorder", "hilbert", NULL};
static const char *const modes[] = {"append", "replacing", "collapsing", "versioned_collapsing",
                                    NULL};

static const TableOptions defaults = {
    .bucket_size = UINT64CONST(500) * 1024 * 1024,
    .segment_rows = SEGMENT_MAX_ROWS,
    .overlap_threshold = 8,
    .auto_maintenance = true,
    .compression_level = 3,
    .logical_decoding = true,
};

MergeMode option_parse_merge_mode(Oid relid)
{
    TableOptions options;

    option_parse(option_list_applies(relid) ? option_list_load(relid) : NIL, NULL, &options);
    return options.merge_mode;
}

const char *option_merge_mode_name(MergeMode mode)
{
    return modes[mode];
}

const char *option_curve_name(ClusterCurve curve)
{
    return curves[curve];
}

static void refuse_value(DefElem *option, const char *accepted)
{
    ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid value for option \"%s\": \"%s\"", option->defname,
                           option_text(option)),
                    errdetail("Valid values are %s.", accepted)));
}

static int parse_integer(DefElem *option, int min, int max)
{
    int value = 0;

    if (!parse_int(option_text(option), &value, 0, NULL) || value < min || value > max)
        refuse_value(option, psprintf("integers between %d and %d", min, max));
    return value;
}

static bool parse_boolean(DefElem *option)
{
    bool value = false;

    if (!parse_bool(option_text(option), &value))
        refuse_value(option, "\"on\" and \"off\"");
    return value;
}

static int parse_keyword(DefElem *option, const char *const *keywords)
{
    StringInfoData accepted;

    initStringInfo(&accepted);
    for (int i = 0; keywords[i] != NULL; i++) {
        const char *separator = keywords[i + 1] != NULL ? ", " : " and ";

        if (pg_strcasecmp(option_text(option), keywords[i]) == 0)
            return i;
        appendStringInfo(&accepted, "%s\"%s\"", i > 0 ? separator : "", keywords[i]);
    }
    refuse_value(option, accepted.data);
    return 0;
}

/* The bytes in a unit that may have spaces around it; 0 if it is none. */
static double unit_bytes(const char *text)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    const char *unit = text + strspn(text, " \t");
    size_t length = strlen(unit);

    while (length > 0 && isspace((unsigned char)unit[length - 1]))
        length--;
    if (length == 0)
        return 1;
    for (size_t i = 0; i < lengthof(units); i++)
        if (length == strlen(units[i]) && pg_strncasecmp(unit, units[i], length) == 0)
            return (double)(UINT64CONST(1) << (10 * i));
    return 0;
}

static uint64 parse_size(DefElem *option)
{
    char *unit;
    double bytes = strtod(option_text(option), &unit);

    bytes *= unit_bytes(unit);
    if (!(bytes >= MIN_BUCKET_SIZE && bytes <= MAX_BUCKET_SIZE))
        refuse_value(option, "sizes between 64kB and 1TB, in B, kB, MB, GB or TB");
    return (uint64)bytes;
}

static double interval_days(Interval age)
{
    return (double)age.month * DAYS_PER_MONTH + age.day + (double)age.time / USECS_PER_DAY;
}

static Interval parse_age(DefElem *option)
{
    Interval age = option_interval_read(option_text(option));
    double days = interval_days(age);

    if (days <= 0 || days > MAX_EXPIRY_YEARS * MONTHS_PER_YEAR * DAYS_PER_MONTH)
        refuse_value(option, psprintf("positive intervals of up to %d years", MAX_EXPIRY_YEARS));
    return age;
}

static bool takes_expressions(const DefElem *option)
{
    return option_id(option) == OPTION_CLUSTER_BY || option_id(option) == OPTION_BLOOM_COLUMNS;
}

List *option_parse_items(DefElem *option)
{
    List *items = option_items_split(option_text(option));
    bool is_valid = items != NIL;
    ListCell *cell;

    foreach (cell, items)
        is_valid &= takes_expressions(option) || !((OptionItem *)lfirst(cell))->is_expression;
    if (!is_valid)
        refuse_value(option,
                     takes_expressions(option)
                         ? "column names and expressions in parentheses, separated by commas"
                         : "column names");
    return items;
}

static int parse_columns(ColumnScope *scope, DefElem *option, AttrNumber *columns, int max)
{
    return option_columns_resolve(scope, option, option_parse_items(option), columns, max);
}

static void parse_one(ColumnScope *scope, DefElem *option, TableOptions *options)
{
    switch (option_id(option)) {
    case OPTION_CLUSTER_BY:
        options->key_count = parse_columns(scope, option, options->key, MAX_KEY_COLUMNS);
        break;
    case OPTION_CLUSTER_CURVE:
        options->curve = (ClusterCurve)parse_keyword(option, curves);
        break;
    case OPTION_BUCKET_SIZE:
        options->bucket_size = parse_size(option);
        break;
    case OPTION_SEGMENT_ROWS:
        options->segment_rows = parse_integer(option, MIN_SEGMENT_ROWS, SEGMENT_MAX_ROWS);
        break;
    case OPTION_OVERLAP_THRESHOLD:
        options->overlap_threshold = parse_integer(option, 1, MAX_OVERLAP_THRESHOLD);
        break;
    case OPTION_AUTO_MAINTENANCE:
        options->auto_maintenance = parse_boolean(option);
        break;
    case OPTION_COMPRESSION_LEVEL:
        options->compression_level = parse_integer(option, 0, MAX_COMPRESSION_LEVEL);
        break;
    case OPTION_BLOOM_COLUMNS:
        options->bloom_count = parse_columns(scope, option, options->bloom, MAX_BLOOM_COLUMNS);
        break;
    case OPTION_MERGE_MODE:
        options->merge_mode = (MergeMode)parse_keyword(option, modes);
        break;
    case OPTION_VERSION_COLUMN:
        parse_columns(scope, option, &options->version_column, 1);
        break;
    case OPTION_SIGN_COLUMN:
        parse_columns(scope, option, &options->sign_column, 1);
        break;
    case OPTION_DELETED_COLUMN:
        parse_columns(scope, option, &options->deleted_column, 1);
        break;
    case OPTION_DEDUPLICATE_INSERTS:
        options->deduplicate_inserts = parse_boolean(option);
        break;
    case OPTION_EXPIRE_COLUMN:
        parse_columns(scope, option, &options->expire_column, 1);
        break;
    case OPTION_EXPIRE_AFTER:
        options->expire_after = parse_age(option);
        break;
    case OPTION_LOGICAL_DECODING:
        options->logical_decoding = parse_boolean(option);
        break;
    case OPTION_COMPACT_WITHIN:
        options->compact_within = (int64)ceil(interval_days(parse_age(option)) * USECS_PER_DAY);
        break;
    case OPTION_FOREIGN:
        break;
    }
}

static bool has_age(const TableOptions *options)
{
    const Interval *age = &options->expire_after;

    return age->month != 0 || age->day != 0 || age->time != 0;
}

/* The key comes first, so that the numbers of its expressions depend on nothing else. */
static void parse_all(ColumnScope *scope, const List *list, TableOptions *options)
{
    ListCell *cell;

    *options = defaults;
    foreach (cell, list)
        if (option_id(lfirst(cell)) == OPTION_CLUSTER_BY)
            parse_one(scope, lfirst(cell), options);
    foreach (cell, list)
        if (option_id(lfirst(cell)) != OPTION_CLUSTER_BY)
            parse_one(scope, lfirst(cell), options);
    options->unordered_column = scope->unordered;
    if (options->key_count < 2)
        options->curve = CURVE_LINEAR;
    if (options->key_count > 0)
        options->key_stamp = option_columns_key_stamp(scope, options);
}

List *option_parse(const List *list, TupleDesc desc, TableOptions *options)
{
    ColumnScope scope = {.desc = desc};

    parse_all(&scope, list, options);
    if (!has_age(options))
        options->expire_column = InvalidAttrNumber;
    return scope.expressions;
}

static void require(bool is_set, OptionId id, const char *by)
{
    if (!is_set)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("%s requires option \"%s\"", by, option_name(id))));
}

/* Checks one of the columns that give a merge mode's rows their meaning. */
static void check_role(const TableOptions *options, OptionId id, AttrNumber column, bool allowed)
{
    int roles = (options->version_column == column) + (options->sign_column == column) +
                (options->deleted_column == column);

    if (column == InvalidAttrNumber)
        return;
    if (!allowed)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("option \"%s\" does not apply to merge_mode \"%s\"", option_name(id),
                               modes[options->merge_mode])));
    for (int i = 0; i < options->key_count; i++)
        roles += options->key[i] == column;
    if (roles > 1)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("option \"%s\" needs a column of its own", option_name(id)),
                        errdetail("No column can be in more than one of cluster_by, "
                                  "version_column, sign_column and deleted_column.")));
}

static void check_merge_mode(const TableOptions *options)
{
    const char *mode = psprintf("merge_mode \"%s\"", modes[options->merge_mode]);
    bool replacing = options->merge_mode == MERGE_MODE_REPLACING;
    bool versioned = options->merge_mode == MERGE_MODE_VERSIONED_COLLAPSING;
    bool has_signs = versioned || options->merge_mode == MERGE_MODE_COLLAPSING;

    if (replacing || has_signs) {
        require(options->key_count > 0, OPTION_CLUSTER_BY, mode);
        for (int i = 0; i < options->key_count; i++)
            if (attnum_is_expression(options->key[i]))
                ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                                errmsg("%s cannot have an expression in cluster_by", mode),
                                errhint("Store the expression in a generated column.")));
        if (options->curve != CURVE_LINEAR)
            ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                            errmsg("%s requires cluster_curve \"linear\"", mode)));
    }
    if (has_signs)
        require(options->sign_column != InvalidAttrNumber, OPTION_SIGN_COLUMN, mode);
    if (versioned)
        require(options->version_column != InvalidAttrNumber, OPTION_VERSION_COLUMN, mode);
    check_role(options, OPTION_VERSION_COLUMN, options->version_column, replacing || versioned);
    check_role(options, OPTION_SIGN_COLUMN, options->sign_column, has_signs);
    check_role(options, OPTION_DELETED_COLUMN, options->deleted_column, replacing);
}

void option_parse_strictly(const List *list, TupleDesc desc, TableOptions *options)
{
    parse_all(&(ColumnScope){.desc = desc, .strict = true}, list, options);
    check_merge_mode(options);
    if (options->expire_column != InvalidAttrNumber)
        require(has_age(options), OPTION_EXPIRE_AFTER, "option \"expire_column\"");
    else
        require(!has_age(options), OPTION_EXPIRE_COLUMN, "option \"expire_after\"");
}
