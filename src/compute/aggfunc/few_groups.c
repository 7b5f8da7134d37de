/*
 * A handful of groups are summed side by side in vector registers. More go to several copies of
 * the totals, which neighbouring rows take in turn.
 */
#include "postgres.h"

#include "codec/base/cpu.h"
#include "compute/aggfunc/few_groups.h"

#define IN_REGISTERS 4
#define COPIES 4

/* A selection with so few gaps is summed whole. They are looked for so many rows at a time. */
#define ROWS_PER_GAP 32
#define GAP_SEARCH 8

/* A vector of values below this cannot overflow. */
#define SAFE_BITS 51

/* Returns the bits of all the values, once they have been moved to lie above 0. */
static pg_attribute_always_inline uint64 total_in_registers(const uint32 *groups,
                                                            const Datum *values, int rows,
                                                            int64 *totals)
{
    uint64 sums[IN_REGISTERS] = {0};
    uint64 bits = 0;

    for (int row = 0; row < rows; row++) {
        uint64 value = values ? values[row] : 1;
        uint64 group = groups[row];

        bits |= value + (UINT64CONST(1) << SAFE_BITS);
        sums[0] += value;
        for (uint64 g = 1; g < IN_REGISTERS; g++)
            sums[g] += value & -(uint64)(group == g); /* a choice would become a branch */
    }
    for (int g = 1; g < IN_REGISTERS; g++) {
        totals[g] = (int64)sums[g];
        sums[0] -= sums[g];
    }
    totals[0] = (int64)sums[0];
    return bits;
}

static pg_attribute_always_inline uint64 total_in_copies(const uint32 *groups, int group_count,
                                                         const Datum *values, Selection rows,
                                                         int64 *totals)
{
    uint64 sums[FEW_GROUPS][COPIES];
    uint64 bits = 0;
    int i = 0;

    memset(sums, 0, group_count * sizeof(sums[0]));
    for (; i + COPIES <= rows.count; i += COPIES) {
        for (int copy = 0; copy < COPIES; copy++) {
            int row = selection_row(&rows, i + copy);
            uint64 value = values ? values[row] : 1;

            bits |= value + (UINT64CONST(1) << SAFE_BITS);
            sums[groups[row]][copy] += value;
        }
    }
    for (; i < rows.count; i++) {
        uint64 value = values ? values[selection_row(&rows, i)] : 1;

        bits |= value + (UINT64CONST(1) << SAFE_BITS);
        sums[groups[selection_row(&rows, i)]][0] += value;
    }
    for (int g = 0; g < group_count; g++)
        totals[g] = (int64)(sums[g][0] + sums[g][1] + sums[g][2] + sums[g][3]);
    return bits;
}

/* Takes back the rows that a selection leaves out, whose groups and values may be anything. */
static pg_attribute_always_inline void subtract_gaps(const uint32 *groups, const Datum *values,
                                                     Selection rows, int64 *totals)
{
    for (int i = 0, row = 0; i < rows.count; i++, row++) {
        while (i + GAP_SEARCH < rows.count && rows.rows[i + GAP_SEARCH] == row + GAP_SEARCH) {
            i += GAP_SEARCH;
            row += GAP_SEARCH;
        }
        for (; row < rows.rows[i]; row++) {
            uint32 group = groups[row] < IN_REGISTERS ? groups[row] : 0;

            totals[group] = (int64)((uint64)totals[group] - (values ? values[row] : 1));
        }
    }
}

static pg_attribute_always_inline bool total(const uint32 *groups, int group_count,
                                             const Datum *values, Selection rows, int64 *totals)
{
    int end = selection_end(&rows);
    uint64 bits;

    if (rows.rows && group_count <= IN_REGISTERS && (end - rows.count) * ROWS_PER_GAP <= end &&
        total_in_registers(groups, values, end, totals) >> (SAFE_BITS + 1) == 0) {
        subtract_gaps(groups, values, rows, totals);
        return true;
    }
    if (rows.rows)
        bits = total_in_copies(groups, group_count, values, rows, totals);
    else if (group_count <= IN_REGISTERS)
        bits = total_in_registers(groups, values, rows.count, totals);
    else
        bits = total_in_copies(groups, group_count, values, (Selection){rows.count, NULL}, totals);
    return bits >> (SAFE_BITS + 1) == 0;
}

CPU_KERNEL(extern, void, few_groups_count,
           (const uint32 *groups, int group_count, Selection rows, int64 *counts),
           (groups, group_count, rows, counts))
{
    total(groups, group_count, NULL, rows, counts);
}

CPU_KERNEL(extern, bool, few_groups_sum,
           (const uint32 *groups, int group_count, const Datum *values, Selection rows,
            int64 *sums),
           (groups, group_count, values, rows, sums))
{
    return values != NULL && total(groups, group_count, values, rows, sums);
}
