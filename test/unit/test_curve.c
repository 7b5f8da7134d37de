/* The curves against their definitions, and cuts against a search of every place. */
#include "postgres.h"

#include "maintenance/policy/curve.h"
#include "standalone.h"

#define MOST_DIMENSIONS 8
#define CUT_POSITIONS 200

typedef void (*Curve)(uint16 *const *coordinates, int dimensions, int count, uint64 *positions);

static uint64 position_of(Curve curve, const uint16 *point, int dimensions)
{
    uint16 copy[MOST_DIMENSIONS];
    uint16 *coordinates[MOST_DIMENSIONS];
    uint64 position;

    for (int d = 0; d < dimensions; d++) {
        copy[d] = point[d];
        coordinates[d] = &copy[d];
    }
    curve(coordinates, dimensions, 1, &position);
    return position;
}

static void check_zorder(const uint16 *point, int dimensions)
{
    uint64 expected = 0;

    for (int bit = curve_bits(dimensions) - 1; bit >= 0; bit--)
        for (int d = 0; d < dimensions; d++)
            expected = expected << 1 | ((point[d] >> bit) & 1);
    CHECK(position_of(curve_zorder, point, dimensions) == expected);
}

/* The positions before and after a point's are each those of exactly one neighbour. */
static void check_hilbert(uint16 *point, int dimensions)
{
    int bits = curve_bits(dimensions);
    uint64 last = (UINT64CONST(1) << (bits * dimensions)) - 1;
    uint64 position = position_of(curve_hilbert, point, dimensions);
    int before = position == 0;
    int after = position == last;

    CHECK(position <= last);
    for (int d = 0; d < dimensions; d++) {
        uint16 own = point[d];

        for (int moved = own - 1; moved <= own + 1; moved += 2) {
            if (moved < 0 || moved >= 1 << bits)
                continue;
            point[d] = (uint16)moved;
            before += position_of(curve_hilbert, point, dimensions) == position - 1;
            after += position_of(curve_hilbert, point, dimensions) == position + 1;
        }
        point[d] = own;
    }
    CHECK(before == 1 && after == 1);
}

static int cell_left_at(const uint64 *positions, int cut)
{
    uint64 differing = positions[cut - 1] ^ positions[cut];

    return differing == 0 ? -1 : 63 - __builtin_clzll(differing);
}

static void check_cut(void)
{
    uint64 positions[CUT_POSITIONS] = {0};
    uint64 step = UINT64CONST(1) << random_below(12);
    int most = 1 + (int)random_below(CUT_POSITIONS - 1);
    int least = 1 + (int)random_below(most);
    int best = most;

    for (int i = 1; i < CUT_POSITIONS; i++)
        positions[i] = positions[i - 1] + random_below(step);
    for (int cut = most; cut >= least; cut--)
        if (cell_left_at(positions, cut) > cell_left_at(positions, best))
            best = cut;
    CHECK(curve_cut(positions, least, most) == best);
}

int main(void)
{
    uint16 point[MOST_DIMENSIONS];

    seed_random(1);
    printf("1..2\n");
    for (int round = 0; round < 7000; round++) {
        int dimensions = 2 + round % (MOST_DIMENSIONS - 1);
        int side = 1 << curve_bits(dimensions);

        for (int d = 0; d < dimensions; d++)
            point[d] = (uint16)(one_in(4) ? (side - 1) * random_below(2) : random_below(side));
        check_zorder(point, dimensions);
        check_hilbert(point, dimensions);
    }
    printf("ok 1 - Z-order interleaves bits, and Hilbert's curve steps to a neighbour\n");
    for (int round = 0; round < 5000; round++)
        check_cut();
    printf("ok 2 - a cut falls at the edge of the largest cell\n");
    return 0;
}
