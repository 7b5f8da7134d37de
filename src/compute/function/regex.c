/* The functions of a constant regular expression. Core takes the rows that the matcher leaves. */
#include "postgres.h"

#include "utils/fmgroids.h"

#include "compute/function/regex_matcher.h"
#include "compute/function/string.h"
#include "compute/function/text_result.h"

/* The bits of a kernel's variant. */
#define REGEX_NEGATED 1
#define REGEX_FOLDED 2
#define REGEX_FIRST_CAPTURE 4 /* it returns that, if there is one, and not the whole match */

#define REGEX_COST 8
#define LONGEST_REPLACEMENT 256
#define NO_CAPTURE (-1)

/* A replacement is made of literals, each followed by a capture. */
typedef struct Piece {
    Bytes literal;
    int capture;
} Piece;

typedef struct RegexCall {
    RegexMatcher *matcher;
    int capture; /* the one to return */
    bool is_global;
    int piece_count;
    Piece *pieces;
    ByteBuffer result;
} RegexCall;

static inline RegexOutcome match_row(const Call *call, int row)
{
    return regex_match_first(((RegexCall *)call->state)->matcher, text_argument(call, 0, row));
}

static bool decide_match(Call *call, Rows *rows, RowMask *yes)
{
    bool negated = call->kernel.variant & REGEX_NEGATED;
    bool is_null;

    mask_fill(yes, false);
    foreach_row (row, rows, call->node.vector.nulls) {
        RegexOutcome outcome = match_row(call, row);

        mask_put(yes, row,
                 outcome == REGEX_UNDECIDED ? DatumGetBool(call_row(call, row, &is_null))
                                            : (outcome == REGEX_MATCH) != negated);
    }
    return true;
}

/* The data is NULL if the result is. */
static Bytes extract(Call *call, int row)
{
    const RegexCall *regex = call->state;
    RegexOutcome outcome = match_row(call, row);
    bool is_null = true;

    if (outcome == REGEX_MATCH)
        return regex_capture(regex->matcher, regex->capture);

    Datum result = outcome == REGEX_UNDECIDED ? call_row(call, row, &is_null) : 0;

    return is_null ? (Bytes){NULL, 0} : value_bytes(result, -1);
}

static bool compute_extract(Call *call, Rows *rows)
{
    const bool *skipped = call->node.vector.nulls;
    bool *nulls = expr_node_nulls(&call->node);

    text_results_start(call);
    foreach_row (row, rows, NULL) {
        Bytes part = skipped && skipped[row] ? (Bytes){NULL, 0} : extract(call, row);

        nulls[row] = part.data == NULL;
        if (part.data)
            text_result_copy(call, row, part);
    }
    call->node.vector.nulls = nulls;
    return true;
}

static bool compute_count(Call *call, Rows *rows)
{
    const RegexCall *regex = call->state;
    int64 *out = expr_node_values(&call->node);
    bool is_null;

    foreach_row (row, rows, call->node.vector.nulls) {
        RegexOutcome outcome = match_row(call, row);

        for (out[row] = 0; outcome == REGEX_MATCH; out[row]++)
            outcome = regex_match_next(regex->matcher);
        if (outcome == REGEX_UNDECIDED)
            out[row] = (int64)call_row(call, row, &is_null);
    }
    expr_node_return_flat(&call->node);
    return true;
}

static inline void append(ByteBuffer *buffer, Bytes bytes)
{
    if (bytes.length > 0)
        buffer_append(buffer, bytes.data, bytes.length);
}

/* False if core must do it. The result lasts until the next call. */
static bool replace(RegexCall *regex, Bytes subject, Bytes *result)
{
    RegexOutcome outcome = regex_match_first(regex->matcher, subject);
    const char *copied = subject.data;

    *result = subject;
    if (outcome != REGEX_MATCH)
        return outcome == REGEX_NO_MATCH;
    regex->result.length = 0;
    while (outcome == REGEX_MATCH) {
        Bytes match = regex_capture(regex->matcher, 0);

        append(&regex->result, (Bytes){copied, match.data - copied});
        for (int i = 0; i < regex->piece_count; i++) {
            append(&regex->result, regex->pieces[i].literal);
            if (regex->pieces[i].capture != NO_CAPTURE)
                append(&regex->result, regex_capture(regex->matcher, regex->pieces[i].capture));
        }
        copied = match.data + match.length;
        outcome = regex->is_global ? regex_match_next(regex->matcher) : REGEX_NO_MATCH;
    }
    append(&regex->result, (Bytes){copied, subject.data + subject.length - copied});
    *result = (Bytes){regex->result.length > 0 ? regex->result.data : "", regex->result.length};
    return outcome == REGEX_NO_MATCH;
}

static bool compute_replace(Call *call, Rows *rows)
{
    text_results_start(call);
    foreach_row (row, rows, call->node.vector.nulls) {
        Bytes result;

        if (!replace(call->state, text_argument(call, 0, row), &result)) {
            if (!program_may_call(call->node.program, call->fallible))
                return false;
            result = text_from_core(call, row);
        }
        if (!text_result_fits(call, result.length))
            return false;
        text_result_copy(call, row, result);
    }
    return true;
}

/* Of the flags, only "i" is known and, in a replacement, "g". */
static bool accept_regex(const Call *call, List *args, KernelSetup *setup)
{
    bool replaces = call->kernel.compute == compute_replace;
    bool folds_case = call->kernel.variant & REGEX_FOLDED;
    RegexCall *regex = palloc0(sizeof(RegexCall));
    Bytes flags = {NULL, 0};
    Bytes source;
    RegexTree tree;

    if (!string_constant(lsecond(args), &source) ||
        (call->count > 2 + replaces && !string_constant(llast(args), &flags)))
        return false;
    for (uint32 i = 0; i < flags.length; i++) {
        if (flags.data[i] == 'i')
            folds_case = true;
        else if (flags.data[i] == 'g' && replaces)
            regex->is_global = true;
        else
            return false;
    }
    if (!regex_parse(source, folds_case, call->info->fncollation, &tree) ||
        (!call->kernel.decide && !regex_backtracks_as_core(&tree)))
        return false;
    regex->matcher = regex_matcher_create(&tree);
    regex->capture = (call->kernel.variant & REGEX_FIRST_CAPTURE) && tree.captures > 0;
    regex->result.context = CurrentMemoryContext;
    *setup = (KernelSetup){.safe = true, .cost = REGEX_COST, .state = regex};
    return true;
}

/* A backslash stands for itself unless another follows, or "&", or a digit from 1. */
static void parse_replacement(RegexCall *regex, Bytes source)
{
    Piece *piece = regex->pieces = palloc((source.length / 2 + 1) * sizeof(Piece));

    *piece = (Piece){{source.data, 0}, NO_CAPTURE};
    for (uint32 i = 0; i < source.length; i++) {
        int next = source.data[i] == '\\' && i + 1 < source.length ? source.data[i + 1] : '\0';

        if (next == '&' || (next >= '1' && next <= '9'))
            piece->capture = next == '&' ? 0 : next - '0';
        else
            piece->literal.length++;
        if (piece->capture != NO_CAPTURE || next == '\\') {
            i++;
            *++piece = (Piece){{source.data + i + 1, 0}, NO_CAPTURE};
        }
    }
    regex->piece_count = (int)(piece - regex->pieces) + 1;
}

/* It is as safe as a concatenation if a string can at most about double. */
static bool accept_replace(const Call *call, List *args, KernelSetup *setup)
{
    Bytes replacement;

    if (!string_constant(lthird(args), &replacement) || replacement.length > LONGEST_REPLACEMENT ||
        !accept_regex(call, args, setup))
        return false;

    RegexCall *regex = setup->state;

    parse_replacement(regex, replacement);
    setup->safe = regex->is_global ? replacement.length <= 1 : regex->piece_count <= 3;
    return true;
}

const Kernel regex_kernels[] = {
    {F_TEXTREGEXEQ, 0, .decide = decide_match, .accept = accept_regex},
    {F_TEXTREGEXNE, REGEX_NEGATED, .decide = decide_match, .accept = accept_regex},
    {F_TEXTICREGEXEQ, REGEX_FOLDED, .decide = decide_match, .accept = accept_regex},
    {F_TEXTICREGEXNE, REGEX_FOLDED | REGEX_NEGATED, .decide = decide_match, .accept = accept_regex},
    {F_BPCHARREGEXEQ, 0, .decide = decide_match, .accept = accept_regex},
    {F_BPCHARREGEXNE, REGEX_NEGATED, .decide = decide_match, .accept = accept_regex},
    {F_BPCHARICREGEXEQ, REGEX_FOLDED, .decide = decide_match, .accept = accept_regex},
    {F_BPCHARICREGEXNE, REGEX_FOLDED | REGEX_NEGATED, .decide = decide_match,
     .accept = accept_regex},
    {F_REGEXP_LIKE_TEXT_TEXT, 0, .decide = decide_match, .accept = accept_regex},
    {F_REGEXP_LIKE_TEXT_TEXT_TEXT, 0, .decide = decide_match, .accept = accept_regex},
    {F_REGEXP_COUNT_TEXT_TEXT, 0, .compute = compute_count, .accept = accept_regex},
    {F_REGEXP_SUBSTR_TEXT_TEXT, 0, .compute = compute_extract, .keeps_size = true,
     .accept = accept_regex},
    {F_SUBSTRING_TEXT_TEXT, REGEX_FIRST_CAPTURE, .compute = compute_extract, .keeps_size = true,
     .accept = accept_regex},
    {F_REGEXP_REPLACE_TEXT_TEXT_TEXT, 0, .compute = compute_replace, .accept = accept_replace},
    {F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT, 0, .compute = compute_replace, .accept = accept_replace},
    {0},
};
