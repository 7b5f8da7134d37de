/*
 * Writes and reads sections. A compressed one starts with the end of each piece's frame; a piece
 * that zstd could not shrink is stored as it is.
 */
#include "postgres.h"

#include <math.h>
#include <zstd.h>

#include "codec/encoding/section.h"

/* Packed numbers decode several times faster than zstd does, so it has to save a lot. */
#define WORTHWHILE_SHARE 0.5
#define CHARGE_PER_ROW 0.25
#define CHARGE_PER_SECTION 512

#define SAMPLED_PIECES 4
#define PIECES_PER_SAMPLE 32
#define READ_AHEAD_BYTES 16384
#define SMALL_SECTION_BYTES 4096 /* read whole at its second view */

/* One context of each kind lasts as long as the process. */
static size_t compress_piece(const char *piece, size_t length, int level, char *dest)
{
    static ZSTD_CCtx *context;

    if (!context && !(context = ZSTD_createCCtx()))
        codec_raise_zstd("out of memory");

    size_t stored = ZSTD_compressCCtx(context, dest, ZSTD_COMPRESSBOUND(SECTION_PIECE_BYTES), piece,
                                      length, level);

    if (ZSTD_isError(stored))
        codec_raise_zstd(ZSTD_getErrorName(stored));
    if (stored < length)
        return stored;
    memcpy(dest, piece, length);
    return length;
}

static void decompress_piece(const char *frame, size_t stored, char *dest, size_t length)
{
    static ZSTD_DCtx *context;

    if (!context && !(context = ZSTD_createDCtx()))
        codec_raise_zstd("out of memory");
    codec_require(ZSTD_decompressDCtx(context, dest, length, frame, stored) == length,
                  "zstd frame");
}

static uint64 piece_count(uint64 length)
{
    return length / SECTION_PIECE_BYTES + (length % SECTION_PIECE_BYTES != 0);
}

static size_t piece_length(uint64 length, uint64 piece)
{
    return Min(length - piece * SECTION_PIECE_BYTES, SECTION_PIECE_BYTES);
}

double section_zstd_cost(const ChunkWriter *writer, const ByteBuffer *body)
{
    char frame[ZSTD_COMPRESSBOUND(SECTION_PIECE_BYTES)];
    size_t length = Min(body->length, SECTION_PIECE_BYTES);
    size_t samples = Min(1 + piece_count(body->length) / PIECES_PER_SAMPLE, SAMPLED_PIECES);
    double charge = CHARGE_PER_SECTION + CHARGE_PER_ROW * writer->rows;
    size_t stored = 0;

    if (writer->level == 0 || (double)body->length <= charge)
        return INFINITY;
    for (size_t i = 0; i < samples; i++) {
        size_t offset = (body->length - length) * (2 * i + 1) / (2 * samples);

        stored +=
            compress_piece(body->data + offset, length, writer->level, frame) + sizeof(uint64);
    }
    return charge + (double)body->length * (double)stored / (double)(length * samples);
}

static ByteBuffer compress_body(const ByteBuffer *body, int level)
{
    uint64 pieces = piece_count(body->length);
    ByteBuffer out = {0};

    buffer_extend(&out, pieces * sizeof(uint64));
    for (uint64 i = 0; i < pieces; i++) {
        codec_check_interrupts();
        buffer_reserve(&out, out.length + ZSTD_COMPRESSBOUND(SECTION_PIECE_BYTES));
        out.length += compress_piece(body->data + i * SECTION_PIECE_BYTES,
                                     piece_length(body->length, i), level, out.data + out.length);
        store_word(out.data + i * sizeof(uint64), out.length);
    }
    return out;
}

void section_add_as(ChunkWriter *writer, SectionRole role, ByteBuffer *body,
                    Compression compression)
{
    int index = writer->header.sections++;
    size_t length = body->length;

    if (compression == COMPRESSION_ZSTD) {
        writer->bodies[index] = compress_body(body, writer->level);
        buffer_free(body);
    } else {
        writer->bodies[index] = *body;
    }
    writer->sections[index] = (SectionHeader){.role = role,
                                              .compression = compression,
                                              .length = length,
                                              .stored_length = writer->bodies[index].length};
}

void section_add(ChunkWriter *writer, SectionRole role, ByteBuffer *body)
{
    bool pays = section_zstd_cost(writer, body) <= WORTHWHILE_SHARE * (double)body->length;

    section_add_as(writer, role, body, pays ? COMPRESSION_ZSTD : COMPRESSION_NONE);
}

void section_finish(ChunkWriter *writer, EncodedChunk *out)
{
    int count = writer->header.sections;
    size_t length = sizeof(ChunkHeader) + count * sizeof(SectionHeader);
    ByteBuffer chunk = {0};

    for (int i = 0; i < count; i++)
        length += writer->bodies[i].length;
    buffer_reserve(&chunk, length);
    buffer_append(&chunk, &writer->header, sizeof(ChunkHeader));
    buffer_append(&chunk, writer->sections, count * sizeof(SectionHeader));
    for (int i = 0; i < count; i++) {
        if (writer->bodies[i].length > 0)
            buffer_append(&chunk, writer->bodies[i].data, writer->bodies[i].length);
        buffer_free(&writer->bodies[i]);
    }
    out->bytes = chunk.data;
    out->length = chunk.length;
}

static bool header_is_valid(const SectionHeader *header)
{
    if (header->role >= SECTION_ROLES)
        return false;
    if (header->compression == COMPRESSION_ZSTD)
        return piece_count(header->length) <= header->stored_length / sizeof(uint64);
    return header->compression == COMPRESSION_NONE && header->length == header->stored_length;
}

void section_open_all(const ChunkSource *source, ChunkHeader *header, Section *sections)
{
    struct {
        ChunkHeader header;
        SectionHeader sections[SECTION_ROLES];
    } head;

    for (int role = 0; role < SECTION_ROLES; role++) {
        sections[role].source = NULL;
        sections[role].header = (SectionHeader){0};
        sections[role].window.length = 0;
        sections[role].window_start = 0;
    }
    codec_require(source->length >= sizeof(ChunkHeader), "length");
    source->read(source->arg, source->start, Min(sizeof(head), source->length), &head);
    *header = head.header;

    uint64 start = sizeof(ChunkHeader) + header->sections * sizeof(SectionHeader);

    codec_require(header->sections <= SECTION_ROLES && start <= source->length, "section count");
    for (int i = 0; i < header->sections; i++) {
        const SectionHeader *stored = &head.sections[i];

        codec_require(header_is_valid(stored) && !section_exists(&sections[stored->role]) &&
                          stored->stored_length <= source->length - start,
                      "section header");
        sections[stored->role].source = source;
        sections[stored->role].start = source->start + start;
        sections[stored->role].header = *stored;
        start += stored->stored_length;
    }
}

static void read_stored(const Section *section, uint64 offset, size_t length, void *dest)
{
    if (length > 0)
        section->source->read(section->source->arg, section->start + offset, length, dest);
}

static void read_piece(const Section *section, uint64 piece, char *dest)
{
    size_t length = piece_length(section->header.length, piece);
    uint64 bounds[2] = {piece_count(section->header.length) * sizeof(uint64), 0};
    char frame[SECTION_PIECE_BYTES];

    codec_check_interrupts();
    if (piece == 0)
        read_stored(section, 0, sizeof(uint64), &bounds[1]);
    else
        read_stored(section, (piece - 1) * sizeof(uint64), sizeof(bounds), bounds);
    codec_require(bounds[0] < bounds[1] && bounds[1] <= section->header.stored_length &&
                      bounds[1] - bounds[0] <= length,
                  "piece offset");

    size_t stored = bounds[1] - bounds[0];

    read_stored(section, bounds[0], stored, stored == length ? dest : frame);
    if (stored < length)
        decompress_piece(frame, stored, dest, length);
}

static bool window_holds(const Section *section, uint64 offset, size_t length)
{
    return offset >= section->window_start &&
           offset + length <= section->window_start + section->window.length;
}

/* Pieces that the window holds already are kept. */
static void load_pieces(Section *section, uint64 offset, size_t length)
{
    ByteBuffer *window = &section->window;
    uint64 first = offset / SECTION_PIECE_BYTES;
    uint64 end = piece_count(offset + length);
    uint64 start = first * SECTION_PIECE_BYTES;

    if (window_holds(section, start, 1)) {
        window->length -= start - section->window_start;
        memmove(window->data, window->data + (start - section->window_start), window->length);
    } else {
        window->length = 0;
    }
    section->window_start = start;
    buffer_reserve(window, (end - first) * SECTION_PIECE_BYTES);
    for (uint64 piece = first + piece_count(window->length); piece < end; piece++) {
        read_piece(section, piece, window->data + window->length);
        window->length += piece_length(section->header.length, piece);
    }
}

/* A view that carries on from the last is taken to be one of several of its size. */
static void load_bytes(Section *section, uint64 offset, size_t length)
{
    ByteBuffer *window = &section->window;

    if (window->length > 0 && section->header.length <= SMALL_SECTION_BYTES) {
        offset = 0;
        length = section->header.length;
    } else if (window->length > 0 && window_holds(section, offset, 0) &&
               length < READ_AHEAD_BYTES) {
        length = Min(READ_AHEAD_BYTES / length * length, section->header.length - offset);
    }
    window->length = 0;
    section->window_start = offset;
    read_stored(section, offset, length, buffer_reserve(window, length));
    window->length = length;
}

static void check_range(const Section *section, uint64 offset, size_t length)
{
    codec_require(offset <= section->header.length && length <= section->header.length - offset,
                  "offset in a section");
}

const char *section_view(Section *section, uint64 offset, size_t length)
{
    static const char nothing[BUFFER_PADDING];

    check_range(section, offset, length);
    if (length == 0)
        return nothing;
    if (!window_holds(section, offset, length)) {
        if (section->header.compression == COMPRESSION_ZSTD)
            load_pieces(section, offset, length);
        else
            load_bytes(section, offset, length);
    }
    return section->window.data + (offset - section->window_start);
}

void section_copy(Section *section, uint64 offset, size_t length, void *dest)
{
    char *next = dest;

    check_range(section, offset, length);
    if (section->header.compression == COMPRESSION_NONE) {
        read_stored(section, offset, length, dest);
        return;
    }
    while (length > 0) {
        size_t part = Min(length, SECTION_PIECE_BYTES - offset % SECTION_PIECE_BYTES);

        memcpy(next, section_view(section, offset, part), part);
        next += part;
        offset += part;
        length -= part;
    }
}
