/*
 * Whatever its method, an index must return a row for any operator of its family that holds between
 * the row's key and the value searched for. So a search for the key itself must find the row.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/pg_amop.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "nodes/tidbitmap.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "table/dml/index_insert.h"
#include "table/vacuum/index_key_check.h"

/* The work that all searches may do, in pages visited. So many matches count as a page. */
#define LEAST_PAGES 10000
#define PAGES_PER_ROW 8
#define MATCHES_PER_PAGE 100

#define BITMAP_BYTES (1024L * 1024)

typedef struct Probe {
    Relation index;
    IndexInsertState row_keys;
    int key_count;
    ScanKeyData keys[INDEX_MAX_KEYS]; /* for the columns that have a suitable operator */
    IndexScanDesc scan;
    int64 pages_left;
    ProbeResult result;
} Probe;

/* Unlike a pattern match, these take any value on both sides. The most selective comes first. */
static const char *const OPERATORS[] = {"=", "~=", "@>"};

static bool find_operator(Relation index, int column, const char *name, ScanKey key)
{
    Oid type = index->rd_opcintype[column];
    CatCList *members =
        SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(index->rd_opfamily[column]));
    bool found = false;

    for (int i = 0; i < members->n_members && !found; i++) {
        Form_pg_amop member = (Form_pg_amop)GETSTRUCT(&members->members[i]->tuple);

        found = member->amoppurpose == AMOP_SEARCH && member->amoplefttype == type &&
                member->amoprighttype == type && strcmp(get_opname(member->amopopr), name) == 0;
        if (found)
            ScanKeyEntryInitialize(key, 0, (AttrNumber)(column + 1), member->amopstrategy, type,
                                   index->rd_indcollation[column], get_opcode(member->amopopr), 0);
    }
    ReleaseSysCacheList(members);
    return found;
}

static void choose_operators(Probe *probe)
{
    for (int column = 0; column < IndexRelationGetNumberOfKeyAttributes(probe->index); column++) {
        bool found = false;

        for (size_t i = 0; i < lengthof(OPERATORS) && !found; i++)
            found =
                find_operator(probe->index, column, OPERATORS[i], &probe->keys[probe->key_count]);
        probe->key_count += found;
    }
}

/* False if no search is sure to find a row with the current row's keys. */
static bool fill_keys(Probe *probe, ScanKey keys)
{
    for (int i = 0; i < probe->key_count; i++) {
        ScanKey key = &probe->keys[i];
        Datum value = probe->row_keys.values[key->sk_attno - 1];

        if (probe->row_keys.nulls[key->sk_attno - 1]) {
            if (!probe->index->rd_indam->amsearchnulls)
                return false;
            ScanKeyEntryInitialize(&keys[i], SK_ISNULL | SK_SEARCHNULL, key->sk_attno,
                                   InvalidStrategy, InvalidOid, InvalidOid, InvalidOid, 0);
        } else if (DatumGetBool(
                       FunctionCall2Coll(&key->sk_func, key->sk_collation, value, value))) {
            keys[i] = *key;
            keys[i].sk_argument = value;
        } else {
            return false;
        }
    }
    return true;
}

static bool bitmap_has(const TIDBitmap *bitmap, ItemPointerData tid)
{
    TIDBitmap *one = tbm_create(BITMAP_BYTES, NULL);

    tbm_add_tuples(one, &tid, 1, false);
    tbm_intersect(one, bitmap);

    bool has = !tbm_is_empty(one);

    tbm_free(one);
    return has;
}

static int64 pages_visited(void)
{
    return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
           pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

/* Whether the index has the current row under its values if it should, and only then. */
static ProbeResult search(Probe *probe, bool expected)
{
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(probe->row_keys.estate));
    ScanKeyData keys[INDEX_MAX_KEYS];
    bool searchable = fill_keys(probe, keys);

    MemoryContextSwitchTo(caller);
    if (!searchable)
        return PROBE_UNKNOWN;

    TIDBitmap *matches = tbm_create(BITMAP_BYTES, NULL);
    ItemPointerData tid = probe->row_keys.slot->tts_tid;
    int64 before = pages_visited();

    index_rescan(probe->scan, keys, probe->key_count, NULL, 0);
    probe->pages_left -= index_getbitmap(probe->scan, matches) / MATCHES_PER_PAGE;
    probe->pages_left -= pages_visited() - before;

    ProbeResult result = bitmap_has(matches, tid) == expected ? PROBE_AGREES : PROBE_DIFFERS;

    /* Only a lossy page has this offset. */
    ItemPointerSetOffsetNumber(&tid, ROWS_PER_BLOCK + 1);
    if (bitmap_has(matches, tid))
        result = PROBE_UNKNOWN;
    tbm_free(matches);
    return result;
}

static void probe_row(Probe *probe, EntryReader *reader, int row)
{
    IndexInsertState *row_keys = &probe->row_keys;
    bool taken = index_insert_form(row_keys, reader, row);

    /* A predicate may be what keeps an expression from failing. */
    if (!taken && row_keys->info->ii_Expressions != NIL)
        return;
    if (!taken)
        FormIndexDatum(row_keys->info, row_keys->slot, row_keys->estate, row_keys->values,
                       row_keys->nulls);

    ProbeResult result = search(probe, taken);

    probe->result = Max(probe->result, result);
}

/* Returns whether to go on. */
static bool probe_entry(Probe *probe, EntryReader *reader, void (*poll)(void))
{
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        Selection rows = entry_reader_seek(reader, vector);

        for (int i = 0; i < rows.count; i++) {
            poll();
            if (probe->pages_left < 0) {
                probe->result = PROBE_UNKNOWN;
                return false;
            }
            probe_row(probe, reader, selection_row(&rows, i));
            if (probe->result == PROBE_DIFFERS)
                return false;
        }
    }
    return true;
}

ProbeResult index_key_check(Relation rel, Relation index, const Entry *entries, int count,
                            void (*poll)(void))
{
    Probe probe = {.index = index, .pages_left = LEAST_PAGES};

    for (int i = 0; i < count; i++)
        probe.pages_left += PAGES_PER_ROW * (int64)entries[i].rows;
    choose_operators(&probe);
    if (probe.key_count == 0 || index->rd_indam->amgetbitmap == NULL ||
        (probe.keys[0].sk_attno != 1 && !index->rd_indam->amoptionalkey))
        return PROBE_UNKNOWN;
    if (probe.key_count < IndexRelationGetNumberOfKeyAttributes(index))
        probe.result = PROBE_UNKNOWN;

    EntryReader *reader = entry_reader_create(rel, SnapshotSelf);

    index_insert_begin(&probe.row_keys, rel, index_insert_describe(index));
    probe.scan = compat_bitmap_index_begin(index, SnapshotAny, probe.key_count);
    for (int i = 0; i < count; i++) {
        entry_reader_open(reader, &entries[i]);
        if (!probe_entry(&probe, reader, poll))
            break;
    }
    index_endscan(probe.scan);
    index_insert_end(&probe.row_keys);
    entry_reader_destroy(reader);
    return probe.result;
}
