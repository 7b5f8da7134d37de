/*
 * Trains and applies symbol tables. Each round of training compresses a sample with the table so
 * far, and keeps the symbols, and the joins of neighbouring symbols, that covered the most bytes.
 */
#include "postgres.h"

#include "codec/base/cpu.h"
#include "codec/base/hashing.h"
#include "codec/base/item_sort.h"
#include "codec/encoding/fsst.h"

#define SAMPLE_BYTES 16384
#define SAMPLE_PIECE 256
#define TRAINING_ROUNDS 6
#define STREAMS 4
#define BATCH_STRINGS 2048
#define BATCH_BYTES 65536
#define LONG_SYMBOL_BITS 12
#define CANDIDATE_BITS 15

/* A match is a length in the high byte and a code in the low. */
#define MATCH(length, code) ((uint16)((length) << 8 | (code)))
#define MATCH_LENGTH(match) ((uint32)(match) >> 8)

typedef struct LongSymbol {
    uint64 bytes;
    uint16 match;
    uint8 unused_bits;
} LongSymbol;

/* One symbol at most starts with any three bytes, so that finding a match takes no search. */
struct FsstEncoder {
    FsstTable table;
    LongSymbol by_three[1 << LONG_SYMBOL_BITS];
    uint16 by_two[1 << 16];
    uint16 by_one[1 << 8];
};

typedef struct Candidate {
    uint64 bytes;
    uint32 length;
    uint32 uses;
} Candidate;

typedef struct Trainer {
    Bytes sample[SAMPLE_BYTES];
    uint32 pieces;
    size_t sample_bytes;
    uint16 slots[2 << CANDIDATE_BITS]; /* a candidate's number plus one, or zero */
    Candidate candidates[1 << CANDIDATE_BITS];
    SortItem ranking[1 << CANDIDATE_BITS];
    uint32 candidate_count;
} Trainer;

static inline uint32 long_symbol_slot(uint64 word)
{
    return ((uint32)word << 8) * 0x9E3779B1U >> (32 - LONG_SYMBOL_BITS);
}

static inline uint64 first_bytes(uint64 word, uint32 length)
{
    return word & (PG_UINT64_MAX >> (64 - 8 * length));
}

/* Chooses by masks, as the branches would be unpredictable. */
static pg_attribute_always_inline uint32 longest_match(const FsstEncoder *encoder, uint64 word,
                                                       size_t left)
{
    const LongSymbol *symbol = &encoder->by_three[long_symbol_slot(word)];
    uint32 match = left > 1 ? encoder->by_two[(uint16)word] : encoder->by_one[(uint8)word];
    uint32 fits = ((word ^ symbol->bytes) << symbol->unused_bits == 0) &
                  ((size_t)MATCH_LENGTH(symbol->match) - 1 < left);

    return match ^ ((match ^ symbol->match) & -fits);
}

static void index_short_symbols(FsstEncoder *encoder)
{
    const FsstTable *table = &encoder->table;

    for (size_t i = 0; i < lengthof(encoder->by_one); i++)
        encoder->by_one[i] = MATCH(1, SYMBOL_ESCAPE);
    for (int code = 0; code < SYMBOL_ESCAPE; code++)
        if (table->lengths[code] == 1)
            encoder->by_one[table->bytes[code]] = MATCH(1, code);
    for (size_t i = 0; i < lengthof(encoder->by_two); i += lengthof(encoder->by_one))
        memcpy(&encoder->by_two[i], encoder->by_one, sizeof(encoder->by_one));
    for (int code = 0; code < SYMBOL_ESCAPE; code++)
        if (table->lengths[code] == 2)
            encoder->by_two[table->bytes[code]] = MATCH(2, code);
}

/* Takes pieces at even distances in bytes, so that long strings weigh as they should. */
static void draw_sample(Trainer *trainer, const ByteBuffer *text, const uint32 *lengths,
                        uint32 count)
{
    double rate = (double)SAMPLE_BYTES / (double)text->length;
    size_t offset = 0;

    trainer->pieces = 0;
    trainer->sample_bytes = 0;
    for (uint32 i = 0; i < count; i++) {
        for (size_t end = offset + lengths[i]; offset < end;) {
            uint32 length = Min(end - offset, SAMPLE_PIECE);

            if ((double)trainer->sample_bytes <= rate * (double)offset &&
                trainer->sample_bytes + length <= SAMPLE_BYTES) {
                trainer->sample[trainer->pieces++] = (Bytes){text->data + offset, length};
                trainer->sample_bytes += length;
            }
            offset += length;
        }
    }
}

/* There is room for all: the sample has SAMPLE_BYTES matches at most, and as many joins. */
static void count_use(Trainer *trainer, uint64 word, uint32 length)
{
    uint64 bytes = first_bytes(word, length);
    uint32 slot = ((bytes + length) * HASH_MULTIPLIER) >> (63 - CANDIDATE_BITS);

    for (; trainer->slots[slot] != 0; slot = (slot + 1) % lengthof(trainer->slots)) {
        Candidate *candidate = &trainer->candidates[trainer->slots[slot] - 1];

        if (candidate->bytes == bytes && candidate->length == length) {
            candidate->uses++;
            return;
        }
    }
    trainer->candidates[trainer->candidate_count] = (Candidate){bytes, length, 1};
    trainer->slots[slot] = ++trainer->candidate_count;
}

/* Returns the compressed size of the sample. */
static size_t count_candidates(Trainer *trainer, const FsstEncoder *encoder, bool with_joins)
{
    size_t size = 0;

    memset(trainer->slots, 0, sizeof(trainer->slots));
    trainer->candidate_count = 0;
    for (uint32 i = 0; i < trainer->pieces; i++) {
        const char *next = trainer->sample[i].data;
        const char *end = next + trainer->sample[i].length;
        uint32 previous = 0;

        while (next < end) {
            uint32 match = longest_match(encoder, load_word(next), end - next);
            uint32 length = MATCH_LENGTH(match);

            count_use(trainer, load_word(next), length);
            if (with_joins && previous > 0 && previous < SYMBOL_MAX_LENGTH)
                count_use(trainer, load_word(next - previous),
                          Min(previous + length, SYMBOL_MAX_LENGTH));
            size += 1 + ((uint8)match == SYMBOL_ESCAPE);
            next += length;
            previous = length;
        }
    }
    return size;
}

/* Single bytes count for more, as each one left out costs an escape and a mispredicted branch. */
static uint32 rank_candidates(Trainer *trainer)
{
    uint32 count = 0;

    for (uint32 i = 0; i < trainer->candidate_count; i++) {
        const Candidate *candidate = &trainer->candidates[i];
        uint64 gain = (uint64)candidate->uses * (candidate->length == 1 ? 8 : candidate->length);

        if (candidate->uses > 2 || candidate->length == 1)
            trainer->ranking[count++] = (SortItem){.key = ~gain, .index = i};
    }
    item_sort_by_key(trainer->ranking, count);
    return count;
}

static void choose_symbols(Trainer *trainer, FsstEncoder *encoder)
{
    uint32 count = rank_candidates(trainer);
    int code = 0;

    memset(&encoder->table, 0, sizeof(encoder->table));
    memset(encoder->by_three, 0, sizeof(encoder->by_three));
    for (uint32 i = 0; i < count && code < SYMBOL_ESCAPE; i++) {
        const Candidate *candidate = &trainer->candidates[trainer->ranking[i].index];

        if (candidate->length > 2) {
            LongSymbol *symbol = &encoder->by_three[long_symbol_slot(candidate->bytes)];

            if (symbol->match != 0)
                continue;
            *symbol = (LongSymbol){candidate->bytes, MATCH(candidate->length, code),
                                   64 - 8 * candidate->length};
        }
        encoder->table.bytes[code] = candidate->bytes;
        encoder->table.lengths[code++] = candidate->length;
    }
    index_short_symbols(encoder);
}

FsstEncoder *fsst_train(const ByteBuffer *text, const uint32 *lengths, uint32 count, double *share)
{
    FsstEncoder *encoder = codec_alloc(sizeof(FsstEncoder));
    Trainer *trainer = codec_alloc(sizeof(Trainer));

    draw_sample(trainer, text, lengths, count);
    trainer->candidate_count = 0;
    choose_symbols(trainer, encoder);
    for (int round = 1; round < TRAINING_ROUNDS; round++) {
        count_candidates(trainer, encoder, true);
        choose_symbols(trainer, encoder);
    }

    /* The last round makes no joins, and so gives their room to bytes that needed escapes. */
    *share = (double)count_candidates(trainer, encoder, false) / (double)trainer->sample_bytes;
    choose_symbols(trainer, encoder);
    codec_free(trainer);
    return encoder;
}

const FsstTable *fsst_table(const FsstEncoder *encoder)
{
    return &encoder->table;
}

/* Up to BATCH_STRINGS strings being compressed. Positions count from the first. */
typedef struct StringBatch {
    const char *text;
    uint8 *codes; /* two bytes of room for each of text */
    uint32 text_starts[BATCH_STRINGS + 1];
    uint32 code_ends[BATCH_STRINGS];
} StringBatch;

typedef struct Stream {
    size_t string;
    size_t in;
    size_t out;
} Stream;

/* Writes one code, or none for an empty string. Moving on to the next string takes no branch. */
static pg_attribute_always_inline void step(const FsstEncoder *encoder, StringBatch *batch,
                                            Stream *stream)
{
    size_t left = batch->text_starts[stream->string + 1] - stream->in;
    uint64 word = load_word(batch->text + stream->in);
    uint32 match = longest_match(encoder, word, left);
    uint16 code_and_byte = (uint8)match | (uint16)(word << 8);

    if (likely(left > 0)) {
        memcpy(batch->codes + stream->out, &code_and_byte, sizeof(code_and_byte));
        stream->out += 1 + ((uint8)match == SYMBOL_ESCAPE);
        stream->in += MATCH_LENGTH(match);
    }
    batch->code_ends[stream->string] = stream->out;
    stream->string += MATCH_LENGTH(match) >= left;
}

/* Each match waits for the one before, so several streams of strings take turns. */
CPU_KERNEL(static, void, compress_batch,
           (const FsstEncoder *encoder, StringBatch *batch, const uint32 *firsts),
           (encoder, batch, firsts))
{
    Stream streams[STREAMS];

    for (int i = 0; i < STREAMS; i++) {
        size_t start = batch->text_starts[firsts[i]];

        streams[i] = (Stream){firsts[i], start, 2 * start};
    }
    for (;;) {
        size_t steps = BATCH_STRINGS;

        for (int i = 0; i < STREAMS; i++)
            steps = Min(steps, Max(firsts[i + 1] - streams[i].string,
                                   (batch->text_starts[firsts[i + 1]] - streams[i].in) /
                                       SYMBOL_MAX_LENGTH));
        if (steps == 0)
            break;
        while (steps-- > 0) {
#pragma GCC unroll 4
            for (int i = 0; i < STREAMS; i++)
                step(encoder, batch, &streams[i]);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < STREAMS; i++)
        while (streams[i].string < firsts[i + 1])
            step(encoder, batch, &streams[i]);
}

static void collect_stream(const StringBatch *batch, uint32 first, uint32 end, uint32 *lengths,
                           ByteBuffer *out)
{
    uint32 start = 2 * batch->text_starts[first];
    uint32 previous = start;

    for (uint32 i = first; i < end; i++) {
        lengths[i] = batch->code_ends[i] - previous;
        previous = batch->code_ends[i];
    }
    buffer_append(out, batch->codes + start, previous - start);
}

ByteBuffer fsst_compress(const FsstEncoder *encoder, const ByteBuffer *text, uint32 *lengths,
                         uint32 count)
{
    StringBatch batch = {.text = text->data};
    ByteBuffer scratch = {0};
    ByteBuffer codes = {0};

    buffer_reserve(&codes, text->length * 2 / 3);
    while (count > 0) {
        uint32 firsts[STREAMS + 1];
        uint32 size = 0;

        codec_check_interrupts();
        for (; size < Min(count, BATCH_STRINGS) && batch.text_starts[size] < BATCH_BYTES; size++)
            batch.text_starts[size + 1] = batch.text_starts[size] + lengths[size];
        for (int i = 0; i <= STREAMS; i++)
            firsts[i] = size * i / STREAMS;
        batch.codes = buffer_reserve(&scratch, (size_t)2 * batch.text_starts[size]);
        compress_batch(encoder, &batch, firsts);
        for (int i = 0; i < STREAMS; i++)
            collect_stream(&batch, firsts[i], firsts[i + 1], lengths, &codes);
        batch.text += batch.text_starts[size];
        lengths += size;
        count -= size;
    }
    buffer_free(&scratch);
    return codes;
}

void fsst_check(const FsstTable *table)
{
    uint8 longest = 0;

    for (size_t code = 0; code < lengthof(table->lengths); code++)
        longest = Max(longest, table->lengths[code]);
    codec_require(longest <= SYMBOL_MAX_LENGTH, "symbol table");
}

static inline bool has_escape(uint64 codes)
{
    const uint64 ones = UINT64CONST(0x0101010101010101);

    return ((~codes - ones) & codes & (ones << 7)) != 0;
}

/* The stores are what this waits for, so the offsets go last and in pairs. */
static inline size_t expand_eight(const FsstTable *table, const uint8 *codes, char *text,
                                  size_t length, uint32 *offsets)
{
    uint64 pairs[4] = {0};

    for (int i = 0; i < 8; i++) {
        size_t code = codes[i];

        pairs[i / 2] |= length << (i % 2 * 32);
        store_word(text + length, table->bytes[code]);
        length += table->lengths[code];
    }
    for (int i = 0; i < 4; i++)
        store_word(offsets + 2 * i, pairs[i]);
    return length;
}

void fsst_expand(const FsstTable *table, const uint8 *codes, uint32 count, char *text,
                 uint32 *offsets)
{
    size_t length = 0;
    size_t i = 0;

    while (i < count) {
        for (; i + 8 <= count && !has_escape(load_word(codes + i)); i += 8)
            length = expand_eight(table, codes + i, text, length, offsets + i);
        for (; i < count && codes[i] != SYMBOL_ESCAPE; i++) {
            offsets[i] = length;
            store_word(text + length, table->bytes[codes[i]]);
            length += table->lengths[codes[i]];
        }
        if (i < count) {
            codec_require(i + 1 < count, "escape");
            offsets[i] = offsets[i + 1] = length;
            text[length++] = (char)codes[i + 1];
            i += 2;
        }
    }
    offsets[count] = length;
}
