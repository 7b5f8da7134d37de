/* Reads inputs a vector at a time, and adds each row's origin and its position on the curve. */
#include "postgres.h"

#include "maintenance/task/rewrite_input.h"
#include "table/write/merge_rules.h"

struct RewriteInput {
    RewriteInputSource source;
    List *inputs;
    int next_input;
    EntryReader *reader;

    int input;
    int next_vector;
    Selection rows; /* of the current vector */
    int next_row;

    const Vector **vectors; /* by field */
    PackedBatch *batch;
    Vector origin_vector;
    Vector position_vector;
    Vector phase_vector;
    Datum phases[VECTOR_ROWS];
    Datum origins[VECTOR_ROWS];
    Datum positions[VECTOR_ROWS];
};

RewriteInput *rewrite_input_create(const RewriteInputSource *source, List *inputs,
                                   EntryReader *reader)
{
    const RowFields *fields = source->fields;
    RewriteInput *intake = palloc0(sizeof(RewriteInput));

    intake->source = *source;
    intake->inputs = inputs;
    intake->reader = reader;
    intake->batch = packed_batch_create(&fields->format);
    intake->origin_vector = (Vector){.form = VECTOR_FLAT, .values = intake->origins};
    intake->position_vector = (Vector){.form = VECTOR_FLAT, .values = intake->positions};
    intake->vectors = palloc(sizeof(Vector *) * fields->format.count);
    intake->vectors[fields->origin] = &intake->origin_vector;
    if (fields->position != NO_FIELD)
        intake->vectors[fields->position] = &intake->position_vector;
    return intake;
}

static void read_columns(RewriteInput *intake)
{
    const RewriteInputSource *source = &intake->source;
    const RowFields *fields = source->fields;

    for (int f = 0; f < fields->format.count; f++)
        if (source->columns[f] != InvalidAttrNumber)
            intake->vectors[f] = entry_reader_column(intake->reader, source->columns[f], NULL);

    for (int i = 0; i < intake->rows.count; i++) {
        int row = selection_row(&intake->rows, i);

        intake->origins[row] =
            row_id(intake->input, row_position(entry_reader_row_id(intake->reader, row)));
    }

    if (fields->phase != NO_FIELD) {
        intake->phase_vector = merge_rules_phases(intake->vectors[fields->hidden[HIDDEN_MARKER]],
                                                  &intake->rows, intake->phases);
        intake->vectors[fields->phase] = &intake->phase_vector;
    }
    if (source->grid != NULL) {
        const Vector *key[MAX_KEY_COLUMNS];

        for (int k = 0; k < source->options->key_count; k++)
            key[k] = intake->vectors[fields->columns[source->options->key[k] - 1]];
        curve_boundaries_positions(source->grid, key, &intake->rows, intake->positions);
    }
}

static bool next_vector(RewriteInput *intake)
{
    while (intake->next_input == 0 || intake->next_vector == entry_reader_vectors(intake->reader)) {
        if (intake->next_input == list_length(intake->inputs))
            return false;
        intake->input = list_nth_int(intake->inputs, intake->next_input++);
        move_rows_read(intake->source.swap, intake->input, intake->reader);
        intake->next_vector = 0;
    }
    intake->source.poll();
    intake->rows = entry_reader_seek(intake->reader, intake->next_vector++);
    intake->next_row = 0;
    if (intake->rows.count > 0)
        read_columns(intake);
    return true;
}

const PackedBatch *rewrite_input_next(void *arg)
{
    RewriteInput *intake = arg;

    while (intake->next_row == intake->rows.count)
        if (!next_vector(intake))
            return NULL;
    packed_batch_fill(intake->batch, intake->vectors, &intake->rows, intake->next_row);
    intake->next_row += intake->batch->rows;
    return intake->batch;
}
