/* Finds the values at some ranks among many integers, without sorting them or holding them all. */
#ifndef APPEND_DELTA_AGGFUNC_ORDER_STATISTICS_H
#define APPEND_DELTA_AGGFUNC_ORDER_STATISTICS_H

/* The value at one place among some rows, counted from 0 and from the least. */
typedef struct Pick {
    int64 row;
    Datum value;
} Pick;

/* How many integers there are, and bounds on them. */
typedef struct WordRange {
    int64 count;
    int64 low;
    int64 high;
} WordRange;

typedef void (*WordVisitor)(void *state, const int64 *words, int count);

/* Integers that can be read any number of times, in blocks. */
typedef struct WordSource {
    void (*scan)(const struct WordSource *source, WordVisitor visit, void *state);
} WordSource;

extern WordRange word_range_of(const int64 *words, int count);

/* Pointers to the picks, by rising row. */
extern Pick **picks_in_order(Pick *picks, int count);

/* These set the values of picks that are in order. The first may rearrange the words. */
extern void order_statistics_of_array(int64 *words, int count, Pick **picks, int pick_count);
extern void order_statistics(const WordSource *source, WordRange range, Pick **picks,
                             int pick_count);

#endif
