/* Gives the values of one segment after another: stored columns, added ones and hidden ones. */
#ifndef APPEND_DELTA_READ_SEGMENT_READER_H
#define APPEND_DELTA_READ_SEGMENT_READER_H

#include "access/tupdesc.h"

#include "storage/segment/segment.h"

typedef struct Decoder Decoder;

/* The column of raw xmins, which are the high halves of HIDDEN_XMIN. */
#define RAW_XMIN_ATTNUM InvalidAttrNumber

/* It lives in the current memory context. The descriptor must outlast it. */
extern Decoder *decoder_create(TupleDesc desc);

extern void decoder_open(Decoder *decoder, Relation rel, const Entry *entry);
extern void decoder_close(Decoder *decoder);

extern Segment *decoder_segment(const Decoder *decoder);

/* NULL if the segment stores no chunk for the column. The column's last vector ends here. */
extern ChunkReader *decoder_chunk(Decoder *decoder, AttrNumber attnum);

/* Repeated for the same vector and column, it gives the same result, until decoder_forget(). */
extern const Vector *decoder_vector(Decoder *decoder, AttrNumber attnum, int number,
                                    const Selection *needed);
extern void decoder_forget(Decoder *decoder);

/*
 * One value, which lasts until the next call for the column. Neighbours in a row come cheaper. Of
 * HIDDEN_XMIN it gives only the low half.
 */
extern Datum decoder_value(Decoder *decoder, AttrNumber attnum, uint32 position, bool *is_null);

#endif
