/*
 * Members get bitmaps while memory lasts. The rows of the others are sorted, and then written to a
 * temporary file as bitmaps too.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "storage/segment/row_marks.h"
#include "table/mergemode/spillable_bitmap.h"

#define MOST_WORDS ROW_BITMAP_WORDS(SEGMENT_MAX_ROWS)

typedef struct MemberFlips {
    uint32 words;
    bool has_rows;
    uint64 *bitmap;
    int file_number;
    off_t file_offset;
} MemberFlips;

struct SpillableBitmap {
    Size budget; /* for the bitmaps, and as much again for the sort */
    Size used;
    Tuplesortstate *sort;
    BufFile *file;
    MemberFlips members[FLEXIBLE_ARRAY_MEMBER];
};

SpillableBitmap *spillable_bitmap_create(int members, Size memory)
{
    SpillableBitmap *flips =
        palloc0(offsetof(SpillableBitmap, members) + members * sizeof(MemberFlips));

    flips->budget = memory / 2;
    return flips;
}

void spillable_bitmap_destroy(SpillableBitmap *flips)
{
    if (flips->sort != NULL)
        tuplesort_end(flips->sort);
    if (flips->file != NULL)
        BufFileClose(flips->file);
    pfree(flips);
}

void spillable_bitmap_declare(SpillableBitmap *flips, int member, uint32 positions)
{
    flips->members[member].words = ROW_BITMAP_WORDS(positions);
}

static void start_member(SpillableBitmap *flips, MemberFlips *member)
{
    member->has_rows = true;
    flips->used += member->words * sizeof(uint64);
    if (flips->used <= flips->budget)
        member->bitmap = palloc0(member->words * sizeof(uint64));
    else if (flips->sort == NULL)
        flips->sort = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false,
                                            (int)(flips->budget / 1024), NULL, TUPLESORT_NONE);
}

void spillable_bitmap_add(SpillableBitmap *flips, RowId row)
{
    MemberFlips *member = &flips->members[row_slot(row)];

    if (!member->has_rows)
        start_member(flips, member);
    if (member->bitmap != NULL)
        row_bitmap_set(member->bitmap, row_position(row));
    else
        tuplesort_putdatum(flips->sort, UInt64GetDatum(row), false);
}

void spillable_bitmap_finish(SpillableBitmap *flips)
{
    Datum row;
    bool is_null;

    if (flips->sort == NULL)
        return;
    tuplesort_performsort(flips->sort);
    flips->file = BufFileCreateTemp(false);
    for (bool more = compat_sort_next_datum(flips->sort, &row, &is_null); more;) {
        uint32 number = row_slot(row);
        MemberFlips *member = &flips->members[number];
        uint64 bitmap[MOST_WORDS] = {0};

        CHECK_FOR_INTERRUPTS();
        for (; more && row_slot(row) == number;
             more = compat_sort_next_datum(flips->sort, &row, &is_null))
            row_bitmap_set(bitmap, row_position(row));
        BufFileTell(flips->file, &member->file_number, &member->file_offset);
        BufFileWrite(flips->file, bitmap, member->words * sizeof(uint64));
    }
    tuplesort_end(flips->sort);
    flips->sort = NULL;
}

void spillable_bitmap_apply(SpillableBitmap *flips, int member, uint64 *bitmap)
{
    const MemberFlips *own = &flips->members[member];
    const uint64 *words = own->bitmap;
    size_t size = own->words * sizeof(uint64);
    uint64 stored[MOST_WORDS];

    if (!own->has_rows)
        return;
    if (words == NULL) {
        if (BufFileSeek(flips->file, own->file_number, own->file_offset, SEEK_SET) != 0 ||
            BufFileRead(flips->file, stored, size) != size)
            ereport(ERROR, (errcode_for_file_access(), errmsg("could not read temporary file")));
        words = stored;
    }
    for (uint32 i = 0; i < own->words; i++)
        bitmap[i] ^= words[i];
}
