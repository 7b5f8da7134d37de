/*
 * The entries that a scan has to visit, grouped by bucket, and how far it has come with each. It
 * lies in shared memory when processes divide the work.
 */
#ifndef APPEND_DELTA_PRUNE_MORSEL_QUEUE_H
#define APPEND_DELTA_PRUNE_MORSEL_QUEUE_H

#include "port/atomics.h"

#include "table/read/entry_snapshot.h"

#define NO_BUCKET (-1)
#define NO_ENTRY (-1)

#define FATE_PRUNED 0x1
#define FATE_READ 0x2

typedef struct AgendaItem {
    int bucket;                   /* its place in `buckets`, or NO_BUCKET for a tail slot */
    pg_atomic_uint32 next_vector; /* the first that no process has claimed */
    pg_atomic_uint32 fate;        /* how EXPLAIN has counted it */
} AgendaItem;

typedef struct AgendaBucket {
    uint32 id;
    uint32 segments;
    pg_atomic_uint32 segments_pruned;
    pg_atomic_uint32 segments_read;
    Entry summary; /* ENTRY_FREE if there is none */
} AgendaBucket;

typedef struct AgendaHeader {
    int count;
    int bucket_count;
    pg_atomic_uint32 next_entry;
} AgendaHeader;

/* Each process has its own of these, though what it points at may be shared. */
typedef struct Agenda {
    AgendaHeader *header;
    const Entry *entries;
    AgendaItem *items;
    AgendaBucket *buckets;
} Agenda;

/* A private agenda, which points into the layout. */
extern void agenda_build(Agenda *agenda, const Layout *layout);

/* Makes everything unvisited again. No other process may be using it. */
extern void agenda_reset(Agenda *agenda);

extern Size agenda_size(const Agenda *agenda);
extern void agenda_copy(const Agenda *agenda, void *memory);
extern void agenda_attach(Agenda *agenda, void *memory);

/* The next entry that no process has had, or NO_ENTRY. */
extern int agenda_claim_entry(Agenda *agenda);

/* Claims one entry out of turn, with all its vectors. False if another process has it. */
extern bool agenda_claim_whole(Agenda *agenda, int entry);

/* Claims a few of an entry's vectors. The set is empty once all are taken. */
extern uint64 agenda_claim_vectors(Agenda *agenda, int entry);

/* The first entry from `start` on in which another process has much left to do, or NO_ENTRY. */
extern int agenda_find_unfinished(Agenda *agenda, int start);

#endif
