/* The sections of a chunk: byte strings, each stored as it is or as zstd frames of a few pages. */
#ifndef APPEND_DELTA_ENCODING_SECTION_H
#define APPEND_DELTA_ENCODING_SECTION_H

#include "codec/base/buffer.h"
#include "codec/encoding/format.h"

typedef struct EncodedChunk {
    char *bytes;
    size_t length;
    uint64 raw_length; /* of the values, unencoded */

    /* Where the encoder found them: the distinct values, and each row's place among them. */
    uint32 distinct_count; /* 0 when unknown */
    const Datum *distinct;
    const uint32 *codes; /* 0 in a row that is NULL */
} EncodedChunk;

/* Where a stored chunk's bytes come from. A read costs about 0.3 us a page, plus the copy. */
typedef struct ChunkSource {
    void (*read)(void *arg, uint64 offset, size_t length, void *dest);
    void *arg;
    uint64 start; /* added to every offset in the chunk */
    uint64 length;
} ChunkSource;

typedef struct ChunkWriter {
    int level; /* of zstd, or 0 */
    int rows;
    ChunkHeader header;
    SectionHeader sections[SECTION_ROLES];
    ByteBuffer bodies[SECTION_ROLES];
} ChunkWriter;

/*
 * How large the body would be under zstd, from a sample, plus a charge for each row of the chunk:
 * reading any of them may then have to wait for a whole frame. Infinite if zstd is off.
 */
extern double section_zstd_cost(const ChunkWriter *writer, const ByteBuffer *body);

/* Both take over the body. The first compresses it if that pays for the slower reading. */
extern void section_add(ChunkWriter *writer, SectionRole role, ByteBuffer *body);
extern void section_add_as(ChunkWriter *writer, SectionRole role, ByteBuffer *body,
                           Compression compression);

/* Joins the header and the sections. */
extern void section_finish(ChunkWriter *writer, EncodedChunk *out);

typedef struct Section {
    const ChunkSource *source; /* NULL when the chunk has no such section */
    uint64 start;
    SectionHeader header;
    ByteBuffer window; /* the bytes last viewed */
    uint64 window_start;
} Section;

/* Reads the header, and points the array, which is indexed by role, at the chunk's sections. */
extern void section_open_all(const ChunkSource *source, ChunkHeader *header, Section *sections);

static inline bool section_exists(const Section *section)
{
    return section->source != NULL;
}

/* The bytes last until the next call on the section, and are followed by BUFFER_PADDING more. */
extern const char *section_view(Section *section, uint64 offset, size_t length);

/* For small reads that are not part of a sequence, and for large ones. */
extern void section_copy(Section *section, uint64 offset, size_t length, void *dest);

#endif
