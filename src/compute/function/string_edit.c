/* Joins, trims, pads and replaces parts of strings. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "compute/function/string.h"
#include "compute/function/text_result.h"

#define TRIM_START 1
#define TRIM_END 2

static bool compute_concatenation(Call *call, Rows *rows)
{
    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        Bytes left = text_argument(call, 0, row);
        Bytes right = text_argument(call, 1, row);
        Size length = (Size)left.length + right.length;

        if (!text_result_fits(call, length))
            return false;
        text_append(text_append(text_result_add(call, row, length), left), right);
    }
    return true;
}

/* In no server encoding is a space part of another character. */
static bool compute_trim(Call *call, Rows *rows)
{
    int ends = call->kernel.variant;

    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        Bytes rest = text_argument(call, 0, row);

        while ((ends & TRIM_END) && rest.length > 0 && rest.data[rest.length - 1] == ' ')
            rest.length--;
        while ((ends & TRIM_START) && rest.length > 0 && rest.data[0] == ' ')
            rest = (Bytes){rest.data + 1, rest.length - 1};
        text_result_copy(call, row, rest);
    }
    return true;
}

/* The variant is true to pad on the left. Core counts characters that are not ASCII. */
static bool compute_pad(Call *call, Rows *rows)
{
    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        Bytes string = text_argument(call, 0, row);
        Bytes fill = text_argument(call, 2, row);
        int32 wanted = DatumGetInt32(vector_datum(&call->args[1]->vector, row, NULL));
        uint32 length = Max(wanted, 0);

        /* Core reserves room for the longest characters. */
        if (length >= LONGEST_TEXT_RESULT / 2 || !text_result_fits(call, length) ||
            !string_is_ascii(string) || !string_is_ascii(fill))
            return false;
        string.length = Min(string.length, length);

        uint32 missing = fill.length > 0 ? length - string.length : 0;
        char *out = text_result_add(call, row, string.length + missing);
        char *padding = call->kernel.variant ? out : out + string.length;

        CHECK_FOR_INTERRUPTS();
        text_append(call->kernel.variant ? out + missing : out, string);
        for (uint32 i = 0, next = 0; i < missing; i++, next = next + 1 < fill.length ? next + 1 : 0)
            padding[i] = fill.data[next];
    }
    return true;
}

static inline Size count_matches(const char *match, const char *end, Bytes needle)
{
    Size count = 0;

    for (; match; count++)
        match = bytes_search(match + needle.length, end, needle);
    return count;
}

static bool compute_replace(Call *call, Rows *rows)
{
    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        Bytes string = text_argument(call, 0, row);
        Bytes from = text_argument(call, 1, row);
        Bytes to = text_argument(call, 2, row);
        const char *at = string.data;
        const char *end = at + string.length;
        const char *match = from.length > 0 ? bytes_search(at, end, from) : NULL;
        Size count = count_matches(match, end, from);
        Size length = string.length - count * from.length + count * to.length;

        CHECK_FOR_INTERRUPTS();
        if (!text_result_fits(call, length))
            return false;

        char *out = text_result_add(call, row, length);

        while (count-- > 0) {
            out = text_append(text_append(out, (Bytes){at, match - at}), to);
            at = match + from.length;
            match = count > 0 ? bytes_search(at, end, from) : NULL;
        }
        text_append(out, (Bytes){at, end - at});
    }
    return true;
}

/* It is as safe as a concatenation if a string can at most double. */
static bool accept_replace(const Call *call, List *args, KernelSetup *setup)
{
    Bytes from;
    Bytes to;

    setup->safe = string_constant(lsecond(args), &from) && string_constant(lthird(args), &to) &&
                  to.length <= 2 * from.length;
    return string_compares_bytes(call, args, setup) &&
           (GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1);
}

const Kernel string_edit_kernels[] = {
    {F_TEXTCAT, 0, .compute = compute_concatenation, .safe = true},
    {F_REPLACE, 0, .compute = compute_replace, .accept = accept_replace},
    {F_LPAD_TEXT_INT4_TEXT, true, .compute = compute_pad},
    {F_RPAD_TEXT_INT4_TEXT, false, .compute = compute_pad},
    {F_TEXT_BPCHAR, TRIM_END, .compute = compute_trim, .keeps_size = true, .safe = true},
    {F_RTRIM_TEXT, TRIM_END, .compute = compute_trim, .keeps_size = true, .safe = true},
    {F_LTRIM_TEXT, TRIM_START, .compute = compute_trim, .keeps_size = true, .safe = true},
    {F_BTRIM_TEXT, TRIM_START | TRIM_END, .compute = compute_trim, .keeps_size = true,
     .safe = true},
    {0},
};
