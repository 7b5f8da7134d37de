/* The strings that a kernel takes and gives. Its results last until its next vector. */
#ifndef APPEND_DELTA_FUNCTION_TEXT_RESULT_H
#define APPEND_DELTA_FUNCTION_TEXT_RESULT_H

#include "compute/expr/call.h"

/* Core builds a longer string, or says that it cannot. */
#define LONGEST_TEXT_RESULT ((Size)1 << 28)

static inline Bytes text_argument(const Call *call, int place, int row)
{
    return value_bytes(vector_datum(&call->args[place]->vector, row, NULL), -1);
}

static inline void text_results_start(Call *call)
{
    call->strings.context = call->node.program->memory;
    call->string_bytes = 0;
    arena_reset(&call->strings);
    expr_node_return_flat(&call->node);
}

/* To be asked before a result that may be longer than the arguments. If not, decline the vector. */
static inline bool text_result_fits(Call *call, Size length)
{
    call->string_bytes += length;
    return length <= LONGEST_TEXT_RESULT &&
           program_may_hold(call->node.program, call->string_bytes);
}

/* Returns the room for the bytes of a row's result. */
static inline char *text_result_add(Call *call, int row, Size length)
{
    char *result = arena_take(&call->strings, VARHDRSZ + length);

    SET_VARSIZE(result, VARHDRSZ + length);
    call->node.values[row] = (int64)PointerGetDatum(result);
    return VARDATA(result);
}

/* For a result that has turned out to need less room. */
static inline void text_result_shorten(Call *call, int row, Size length)
{
    SET_VARSIZE(DatumGetPointer((Datum)call->node.values[row]), VARHDRSZ + length);
}

/* Returns where the copy ends. */
static inline char *text_append(char *out, Bytes bytes)
{
    memcpy(out, bytes.data, bytes.length);
    return out + bytes.length;
}

static inline void text_result_copy(Call *call, int row, Bytes bytes)
{
    text_append(text_result_add(call, row, bytes.length), bytes);
}

/* For a function that never returns NULL. */
static inline Bytes text_from_core(Call *call, int row)
{
    bool is_null;

    return value_bytes(call_row(call, row, &is_null), -1);
}

#endif
