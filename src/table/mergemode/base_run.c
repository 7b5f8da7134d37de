/* Chooses the backbone, and searches its sorted keys a decoded vector at a time. */
#include "postgres.h"

#include "miscadmin.h"

#include "storage/segment/row_marks.h"
#include "table/mergemode/base_run.h"

#define NO_VECTOR (-1)

/* Integer keys are passed over, and then counted, this many at a time. */
#define STRIDE 16

struct BaseRun {
    MergeRule *rule;
    EntryReader *reader;
    MergeInput **members; /* in key order */
    int count;
    int place; /* of the first member that did not end below the last key */

    const MergeInput *open;
    bool is_dense; /* its keys are consecutive integers, so none needs decoding */
    int position;  /* of the row that was found last */
    int vector;
    int rows;
    int row; /* where the last search ended */
    const Vector *keys[MAX_KEY_COLUMNS];
    const int64 *integers; /* the keys, if they are one column of plain integers */
    DecimalBuffer decimal;
    bool has_strays;
    uint64 strays[ROW_BITMAP_WORDS(SEGMENT_MAX_ROWS)];
};

static int compare_ends(const void *left, const void *right, void *order)
{
    return cluster_key_compare(order, &(*(MergeInput *const *)left)->range.high,
                               &(*(MergeInput *const *)right)->range.high);
}

/* How many of the members, which are in the order of their ends, end below the bound. */
static int count_below(KeyOrder *order, MergeInput *const *members, int count,
                       const KeyBound *bound)
{
    int low = 0;

    while (low < count) {
        int middle = low + (count - low) / 2;

        if (cluster_key_compare(order, &members[middle]->range.high, bound) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Weighted interval scheduling: most[i] is the most rows that the first i can give. */
static void choose_heaviest(KeyOrder *order, MergeInput **fit, int count)
{
    uint64 *most = palloc0(sizeof(uint64) * (count + 1));
    int *before = palloc(sizeof(int) * count);

    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        before[i] =
            i > 0 && cluster_key_compare(order, &fit[i - 1]->range.high, &fit[i]->range.low) < 0
                ? i
                : count_below(order, fit, i, &fit[i]->range.low);
        most[i + 1] = Max(most[i], most[before[i]] + fit[i]->entry->rows);
    }
    for (int i = count; i > 0;) {
        fit[i - 1]->in_backbone = most[i] > most[i - 1];
        i = fit[i - 1]->in_backbone ? before[i - 1] : i - 1;
    }
    pfree(most);
    pfree(before);
}

BaseRun *base_run_choose(MergeRule *rule, EntryReader *reader, MergeInput *members, int count)
{
    BaseRun *backbone = palloc0(sizeof(BaseRun));
    MergeInput **fit = palloc(sizeof(MergeInput *) * count);
    int fit_count = 0;

    for (int i = 0; i < count; i++)
        if (cluster_key_entry_is_sorted(&rule->order, members[i].entry))
            fit[fit_count++] = &members[i];
    qsort_interruptible(fit, fit_count, sizeof(MergeInput *), compare_ends, &rule->order);
    choose_heaviest(&rule->order, fit, fit_count);

    backbone->rule = rule;
    backbone->reader = reader;
    backbone->members = fit;
    for (int i = 0; i < fit_count; i++)
        if (fit[i]->in_backbone)
            fit[backbone->count++] = fit[i];
    return backbone;
}

static inline bool covers(KeyOrder *order, const KeyRange *range, const KeyBound *key)
{
    int64 first = (int64)key->values[0];

    /* Mostly the first column tells. */
    if (order->columns[0].order == ZONE_INTEGER && cluster_key_range_is_whole(order, range) &&
        !key->nulls[0] && !range->high.nulls[0] && (int64)range->low.values[0] < first &&
        first < (int64)range->high.values[0])
        return true;
    return cluster_key_compare(order, key, &range->high) <= 0 &&
           cluster_key_compare(order, key, &range->low) >= 0;
}

MergeInput *base_run_member(BaseRun *backbone, const KeyBound *key)
{
    KeyOrder *order = &backbone->rule->order;

    for (bool searched = false;; searched = true) {
        MergeInput *member =
            backbone->place < backbone->count ? backbone->members[backbone->place] : NULL;

        if (member != NULL && covers(order, &member->range, key))
            return member;
        if (searched)
            return NULL;
        backbone->place = count_below(order, backbone->members, backbone->count, key);
    }
}

static void load_vector(BaseRun *backbone, int vector)
{
    const MergeRule *rule = backbone->rule;

    if (backbone->vector == vector)
        return;
    backbone->vector = NO_VECTOR;
    entry_reader_seek(backbone->reader, vector);
    for (int k = 0; k < rule->order.count; k++)
        backbone->keys[k] = entry_reader_column(backbone->reader, rule->key[k], NULL);

    const Vector *first = backbone->keys[0];
    bool plain = rule->order.count == 1 && rule->order.columns[0].order == ZONE_INTEGER &&
                 first->form == VECTOR_FLAT && first->nulls == NULL;

    backbone->integers = plain ? (const int64 *)first->values : NULL;
    backbone->vector = vector;
    backbone->rows = first->rows;
    backbone->row = 0;
}

static inline int64 integer_at(const Vector *vector, int row)
{
    if (vector == NULL || vector_is_null(vector, row))
        return 0;
    return (int64)vector->values[vector->form == VECTOR_FLAT ? row : 0];
}

static bool repeats_key(BaseRun *backbone, int row)
{
    KeyOrder *order = &backbone->rule->order;
    DecimalBuffer earlier;

    for (int k = order->count - 1; k >= 0; k--) {
        const Vector *vector = backbone->keys[k];
        bool is_null = vector_is_null(vector, row);

        if (is_null != vector_is_null(vector, row - 1) ||
            (!is_null && cluster_key_compare_values(
                             &order->columns[k], vector_datum(vector, row, &backbone->decimal),
                             false, vector_datum(vector, row - 1, &earlier), false) != 0))
            return false;
    }
    return true;
}

/* The rows at a vector's ends are taken for strays, which spares comparing across vectors. */
static void find_strays(BaseRun *backbone, const MergeInput *member)
{
    memset(backbone->strays, 0, sizeof(backbone->strays));
    for (int vector = 0; vector < entry_reader_vectors(backbone->reader); vector++) {
        if (!(member->vectors >> vector & 1))
            continue;
        load_vector(backbone, vector);

        uint64 *strays = backbone->strays + (Size)vector * (VECTOR_ROWS / 64);
        const int64 *integers = backbone->integers;
        const Vector *markers =
            (member->entry->flags & ENTRY_HAS_RESETS)
                ? entry_reader_column(backbone->reader, HIDDEN_ATTNUM(HIDDEN_MARKER), NULL)
                : NULL;

        row_bitmap_set(strays, 0);
        row_bitmap_set(strays, backbone->rows - 1);
        for (int row = 1; row < backbone->rows; row++) {
            if (integers ? integers[row] == integers[row - 1] : repeats_key(backbone, row)) {
                row_bitmap_set(strays, row - 1);
                row_bitmap_set(strays, row);
            }
            if (integer_at(markers, row) == MARKER_RESET)
                row_bitmap_set(strays, row);
        }
    }
}

const uint64 *base_run_strays(const BaseRun *backbone)
{
    return backbone->strays;
}

static bool is_dense(const KeyOrder *order, const MergeInput *member)
{
    const KeyRange *range = &member->range;

    return !merge_input_has_strays(member) && order->count == 1 &&
           order->columns[0].order == ZONE_INTEGER && cluster_key_range_is_whole(order, range) &&
           !range->high.nulls[0] &&
           range->high.values[0] - range->low.values[0] == member->entry->rows - 1;
}

void base_run_open(BaseRun *backbone, const MergeInput *member)
{
    if (backbone->open == member)
        return;
    backbone->open = NULL;
    entry_reader_open(backbone->reader, member->entry);
    backbone->is_dense = is_dense(&backbone->rule->order, member);
    backbone->vector = NO_VECTOR;
    backbone->has_strays = merge_input_has_strays(member);
    if (backbone->has_strays)
        find_strays(backbone, member);
    backbone->open = member;
}

static inline int compare_row(BaseRun *backbone, int row, const KeyBound *key)
{
    KeyOrder *order = &backbone->rule->order;

    for (int k = 0; k < order->count; k++) {
        const Vector *vector = backbone->keys[k];
        bool is_null = vector_is_null(vector, row);
        int result = cluster_key_compare_values(
            &order->columns[k], is_null ? 0 : vector_datum(vector, row, &backbone->decimal),
            is_null, key->values[k], key->nulls[k]);

        if (result != 0)
            return result;
    }
    return 0;
}

/* Loads the vector whose keys surround this one, trying the current one and the next first. */
static bool find_vector(BaseRun *backbone, const KeyBound *key)
{
    int low = 0;
    int high = entry_reader_vectors(backbone->reader) - 1;
    int guess = Max(backbone->vector, 0);

    for (bool first = true; low <= high; first = false) {
        load_vector(backbone, guess);
        if (compare_row(backbone, backbone->rows - 1, key) < 0)
            low = guess + 1;
        else if (compare_row(backbone, 0, key) > 0)
            high = guess - 1;
        else
            return true;
        guess = first && low > guess ? low : low + (high - low) / 2;
    }
    return false;
}

/* Both give the first row, from `row` on, that is not below the key. The vector's last is one. */
static inline int search_integers(const int64 *values, int rows, int row, int64 key)
{
    while (row + STRIDE <= rows && values[row + STRIDE - 1] < key)
        row += STRIDE;
    if (row + STRIDE <= rows) {
        for (int step = STRIDE / 2; step > 0; step /= 2)
            row += values[row + step - 1] < key ? step : 0;
        return row;
    }
    while (values[row] < key)
        row++;
    return row;
}

static int search_rows(BaseRun *backbone, int row, const KeyBound *key)
{
    int last = backbone->rows - 1;
    int high = row;

    for (int step = 2; high < last && compare_row(backbone, high, key) < 0; step *= 4) {
        row = high + 1;
        high = Min(high + step, last);
    }
    while (row < high) {
        int middle = row + (high - row) / 2;

        if (compare_row(backbone, middle, key) < 0)
            row = middle + 1;
        else
            high = middle;
    }
    return row;
}

static inline int search(BaseRun *backbone, const KeyBound *key)
{
    const int64 *integers = backbone->vector == NO_VECTOR ? NULL : backbone->integers;
    int64 wanted = (int64)key->values[0];
    bool found;

    if (integers != NULL && !key->nulls[0] && integers[backbone->row] <= wanted &&
        wanted <= integers[backbone->rows - 1]) {
        backbone->row = search_integers(integers, backbone->rows, backbone->row, wanted);
        found = integers[backbone->row] == wanted;
    } else if (find_vector(backbone, key)) {
        int from = compare_row(backbone, backbone->row, key) <= 0 ? backbone->row : 0;

        backbone->row = search_rows(backbone, from, key);
        found = compare_row(backbone, backbone->row, key) == 0;
    } else {
        return -1;
    }
    return found ? backbone->vector * VECTOR_ROWS + backbone->row : -1;
}

int base_run_find(BaseRun *backbone, const KeyBound *key)
{
    int position = backbone->is_dense ? (int)(key->values[0] - backbone->open->range.low.values[0])
                                      : search(backbone, key);

    backbone->position = position;
    if (position < 0 || (backbone->has_strays && row_bitmap_test(backbone->strays, position)))
        return -1;
    return entry_reader_hides(backbone->reader, position) ? -1 : position;
}

/* The columns of the current vector that say what kind of change a row is. */
typedef struct KindVectors {
    const Vector *markers;
    const Vector *flags;
} KindVectors;

static KindVectors read_kinds(const BaseRun *backbone)
{
    AttrNumber flag = backbone->rule->flag_column;

    return (KindVectors){entry_reader_column(backbone->reader, HIDDEN_ATTNUM(HIDDEN_MARKER), NULL),
                         flag ? entry_reader_column(backbone->reader, flag, NULL) : NULL};
}

static inline Change change_at(MergeMode mode, KindVectors kinds, int row)
{
    return merge_rules_change(mode, integer_at(kinds.markers, row), integer_at(kinds.flags, row));
}

void base_run_hide_key(BaseRun *backbone, const KeyBound *key, uint64 *bitmap)
{
    int position = base_run_find(backbone, key);

    if (position >= 0)
        row_bitmap_set(bitmap, position);
}

Change base_run_change(BaseRun *backbone)
{
    const MergeRule *rule = backbone->rule;
    int row = backbone->position % VECTOR_ROWS;

    if (backbone->vector != backbone->position / VECTOR_ROWS) {
        backbone->vector = backbone->position / VECTOR_ROWS;
        entry_reader_seek(backbone->reader, backbone->vector);
    }

    Change change = change_at(rule->mode, read_kinds(backbone), row);

    change.sequence = integer_at(
        entry_reader_column(backbone->reader, HIDDEN_ATTNUM(HIDDEN_SEQUENCE), NULL), row);
    if (rule->version_column != InvalidAttrNumber) {
        const Vector *versions = entry_reader_column(backbone->reader, rule->version_column, NULL);

        change.version_is_null = vector_is_null(versions, row);
        if (!change.version_is_null)
            change.version = vector_datum(versions, row, &backbone->decimal);
    }
    return change;
}

void base_run_hide_cancels(BaseRun *backbone, uint64 *bitmap)
{
    MergeMode mode = backbone->rule->mode;

    backbone->vector = NO_VECTOR;
    for (int vector = 0; vector < entry_reader_vectors(backbone->reader); vector++) {
        if (!(backbone->open->vectors >> vector & 1))
            continue;
        entry_reader_seek(backbone->reader, vector);

        KindVectors kinds = read_kinds(backbone);

        for (int row = 0; row < kinds.markers->rows; row++) {
            Change change = change_at(mode, kinds, row);

            if (!merge_rules_shows_alone(mode, &change))
                row_bitmap_set(bitmap, vector * VECTOR_ROWS + row);
        }
    }
}
