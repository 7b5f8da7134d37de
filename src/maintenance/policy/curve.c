/* Z-order and Hilbert positions. The loops run across points, so that they are vectorised. */
#include "postgres.h"

#include "maintenance/policy/curve.h"

void curve_zorder(uint16 *const *coordinates, int dimensions, int count, uint64 *positions)
{
    uint64 spread[1 << (CURVE_MAX_BITS / 2)] = {0};
    const int half = CURVE_MAX_BITS / 2;

    for (int value = 1; value < 1 << half; value++)
        spread[value] = spread[value >> 1] << dimensions | (value & 1);

    memset(positions, 0, sizeof(uint64) * count);
    for (int d = 0; d < dimensions; d++) {
        const uint16 *values = coordinates[d];

        for (int i = 0; i < count; i++)
            positions[i] = positions[i] << 1 | spread[values[i] & ((1 << half) - 1)] |
                           spread[values[i] >> half] << (half * dimensions);
    }
}

/* Below a bit: reflects the first axis where the other has that bit, and else exchanges the two. */
static void turn(uint16 *restrict first, uint16 *restrict other, int count, uint16 bit)
{
    uint16 below = bit - 1;

    for (int i = 0; i < count; i++) {
        uint16 reflect = (other[i] & bit) ? below : 0;
        uint16 exchange = (first[i] ^ other[i]) & (below ^ reflect);

        first[i] ^= reflect | exchange;
        other[i] ^= exchange;
    }
}

/*
 * Undoes, from the largest cell down, the turns that the curve makes in each. What is left,
 * interleaved, is the Gray code of the position. The method is John Skilling's.
 */
void curve_hilbert(uint16 *const *coordinates, int dimensions, int count, uint64 *positions)
{
    uint16 *first = coordinates[0];

    for (uint16 bit = 1 << (curve_bits(dimensions) - 1); bit > 1; bit >>= 1) {
        for (int i = 0; i < count; i++)
            first[i] ^= (first[i] & bit) ? bit - 1 : 0;
        for (int d = 1; d < dimensions; d++)
            turn(first, coordinates[d], count, bit);
    }
    curve_zorder(coordinates, dimensions, count, positions);
    for (int shift = 1; shift < 64; shift *= 2)
        for (int i = 0; i < count; i++)
            positions[i] ^= positions[i] >> shift;
}

int curve_cut(const uint64 *positions, int least, int most)
{
    uint64 differing = positions[least - 1] ^ positions[most];
    int cut = most;

    if (differing == 0)
        return most;

    int cell = 63 - __builtin_clzll(differing);

    while (positions[cut - 1] >> cell == positions[most] >> cell)
        cut--;
    return cut;
}
