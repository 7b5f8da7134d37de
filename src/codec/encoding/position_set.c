/* Converts position sets between flags, bitmaps, lists and their stored form. */
#include "postgres.h"

#include "codec/base/bitmap.h"
#include "codec/base/cpu.h"
#include "codec/encoding/position_set.h"

#define EACH_LANE UINT64CONST(0x0001000100010001)

/* Up to this many members are listed one at a time. */
#define FEW_MEMBERS 64

CPU_KERNEL(extern, void, position_set_recount, (PositionSet * set), (set))
{
    int full = set->places / 64;
    int members = 0;

    if (full < POSITION_SET_WORDS)
        set->words[full] &= (UINT64CONST(1) << (set->places % 64)) - 1;
    for (int i = full + 1; i < POSITION_SET_WORDS; i++)
        set->words[i] = 0;
    for (int i = 0; i < POSITION_SET_WORDS; i++)
        members += __builtin_popcountll(set->words[i]);
    set->members = members;
}

void position_set_fill(PositionSet *set, int places, bool all)
{
    set->places = places;
    set->members = all ? places : 0;
    memset(set->words, all ? 0xFF : 0, sizeof(set->words));
    if (all && places < VECTOR_ROWS)
        position_set_recount(set);
}

static void invert(PositionSet *set)
{
    for (int i = 0; i < POSITION_SET_WORDS; i++)
        set->words[i] = ~set->words[i];
}

void position_set_from_flags(PositionSet *set, const bool *flags, int places, bool wanted)
{
    const uint64 gather = UINT64CONST(0x0102040810204080); /* bit 0 of each byte to the top byte */
    uint8 *bytes = (uint8 *)set->words;
    int i = 0;

    *set = (PositionSet){.places = places};
    for (; i + 8 <= places; i += 8)
        bytes[i / 8] = (load_word(flags + i) * gather) >> 56;
    for (; i < places; i++)
        bytes[i / 8] |= flags[i] << (i % 8);
    if (!wanted)
        invert(set);
    position_set_recount(set);
}

CPU_KERNEL(extern, void, position_set_list, (const PositionSet *set, uint16 *members),
           (set, members))
{
    /* The set bits of each four, in lanes of 16 bits. */
    static const uint64 lanes[16] = {
        0, 0,       1,       0x10000,     2,       0x20000,     0x20001,     0x200010000,
        3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};
    bool few = set->members <= FEW_MEMBERS;

    for (int i = 0; i < POSITION_SET_WORDS; i++) {
        uint64 word = set->words[i];

        if (few || word == 0) {
            for (; word != 0; word &= word - 1)
                *members++ = i * 64 + __builtin_ctzll(word);
            continue;
        }

        uint64 base = (uint64)i * 64 * EACH_LANE;

        for (int j = 0; j < 16; j++, word >>= 4, base += 4 * EACH_LANE) {
            store_word(members, lanes[word & 15] + base);
            members += __builtin_popcountll(word & 15);
        }
    }
}

CPU_KERNEL(extern, int, position_set_rank,
           (const PositionSet *set, const Selection *selection, uint16 *ranks),
           (set, selection, ranks))
{
    int before[POSITION_SET_WORDS] = {0};
    int count = 0;

    for (int i = 1; i < POSITION_SET_WORDS; i++)
        before[i] = before[i - 1] + __builtin_popcountll(set->words[i - 1]);
    for (int i = 0; i < selection->count; i++) {
        unsigned place = selection_row(selection, i);
        uint64 lower = set->words[place / 64] & ((UINT64CONST(1) << (place % 64)) - 1);

        ranks[count] = before[place / 64] + __builtin_popcountll(lower);
        count += position_set_has(set, place);
    }
    return count;
}

static bool stored_as_bitmap(int places, int members)
{
    return position_set_size(places, members) == ((size_t)places + 7) / 8;
}

void position_set_append(ByteBuffer *out, const PositionSet *set)
{
    size_t size = position_set_size(set->places, set->members);
    uint16 list[POSITION_LIST_LENGTH];
    PositionSet listed = *set;

    if (stored_as_bitmap(set->places, set->members)) {
        buffer_append(out, set->words, size);
        return;
    }
    if (set->members > set->places / 2) {
        invert(&listed);
        position_set_recount(&listed);
    }
    position_set_list(&listed, list);
    buffer_append(out, list, size);
}

void position_set_read(PositionSet *set, const char *stored, int places, int members)
{
    size_t size = position_set_size(places, members);

    *set = (PositionSet){.places = places};
    if (stored_as_bitmap(places, members)) {
        memcpy(set->words, stored, size);
    } else {
        for (size_t i = 0; i < size; i += sizeof(uint16)) {
            uint16 place = (uint16)load_word(stored + i);

            codec_require(place < places, "place in a position set");
            bitmap_set(set->words, place);
        }
        if (members > places / 2)
            invert(set);
    }
    position_set_recount(set);
    codec_require(set->members == members, "position set");
}

void position_sets_write(ChunkWriter *writer, SectionRole role, const Blocks *blocks,
                         const bool *flags, bool wanted)
{
    ByteBuffer body = {0};

    buffer_extend(&body, blocks->count * sizeof(PositionSetHeader));
    for (int i = 0; i < blocks->count; i++) {
        PositionSet set;

        position_set_from_flags(&set, flags + blocks->starts[i], blocks_size(blocks, i), wanted);
        ((PositionSetHeader *)body.data)[i] = (PositionSetHeader){body.length, set.members};
        position_set_append(&body, &set);
    }
    section_add_as(writer, role, &body, COMPRESSION_NONE);
}

void position_sets_read(Section *section, int block, int places, PositionSet *set)
{
    PositionSetHeader header;

    /* The section is small: once a second block is wanted, it is read whole. */
    if (section->window.length > 0)
        section_view(section, 0, section->header.length);
    memcpy(&header, section_view(section, block * sizeof(header), sizeof(header)), sizeof(header));
    codec_require(header.members <= places, "position set size");
    position_set_read(
        set, section_view(section, header.offset, position_set_size(places, header.members)),
        places, header.members);
}
