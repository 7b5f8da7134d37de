/* Feeds the overlay and the newcomers from the members of a table. */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "table/mergemode/resolve_state.h"
#include "compute/sort/external_sort.h"

static Selection keep_strays(const uint64 *strays, const EntryReader *reader, int vector,
                             uint16 *room)
{
    int count = 0;

    for (int start = 0; start < VECTOR_ROWS; start += 64) {
        for (uint64 word = strays[(vector * VECTOR_ROWS + start) / 64]; word != 0;
             word &= word - 1) {
            int row = start + pg_rightmost_one_pos64(word);

            room[count] = (uint16)row;
            count += !entry_reader_hides(reader, vector * VECTOR_ROWS + row);
        }
    }
    return (Selection){count, room};
}

static const Vector *read_keys(MergeOnRead *resolver, EntryReader *reader, const Selection *rows)
{
    return entry_reader_column(reader, resolver->rule.key[0], rows);
}

static void take_keys(MergeOnRead *resolver, EntryReader *reader, const Selection *rows, int number)
{
    intkey_fastpath_add(resolver->findings->newcomers, read_keys(resolver, reader, rows), rows);
}

static void take_rows(MergeOnRead *resolver, EntryReader *reader, const Selection *rows, int number)
{
    ResolveState *findings = resolver->findings;

    delta_sort_add(findings->overlay, reader, rows, number);
    if (findings->newcomers != NULL)
        intkey_fastpath_contest(findings->newcomers, read_keys(resolver, reader, rows), rows);
}

static void take_contested(MergeOnRead *resolver, EntryReader *reader, const Selection *rows,
                           int number)
{
    ResolveState *findings = resolver->findings;
    Selection contested = intkey_fastpath_sift(
        findings->newcomers, read_keys(resolver, reader, rows), rows, findings->flips,
        row_id(number, row_position(entry_reader_row_id(reader, 0))));

    if (contested.count > 0)
        delta_sort_add(findings->overlay, reader, &contested, number);
}

/* Takes some rows of the reader's vector, in the member of this number. */
typedef void (*RowTaker)(MergeOnRead *resolver, EntryReader *reader, const Selection *rows,
                         int number);

static void read_overlay_rows(MergeOnRead *resolver, EntryReader *reader, int number, RowTaker take)
{
    const MergeInput *member = &resolver->findings->members[number];
    BaseRun *backbone = resolver->findings->backbone;
    uint16 strays[VECTOR_ROWS];

    if (member->in_backbone)
        base_run_open(backbone, member);
    entry_reader_open(reader, member->entry);
    for (int vector = 0; vector < entry_reader_vectors(reader); vector++) {
        if (!(member->vectors >> vector & 1))
            continue;

        Selection rows = entry_reader_seek(reader, vector);

        if (member->in_backbone)
            rows = keep_strays(base_run_strays(backbone), reader, vector, strays);
        if (rows.count > 0 && resolver->sieve != NULL)
            rows = resolver->sieve->rows(resolver->sieve, reader, &rows);
        if (rows.count > 0)
            take(resolver, reader, &rows, number);
    }
}

void resolve_state_load_overlay(MergeOnRead *resolver)
{
    ResolveState *findings = resolver->findings;
    Size memory = resolver->memory / MEMORY_PARTS * (MEMORY_PARTS - (findings->newcomers ? 2 : 1));
    EntryReader *reader = entry_reader_create(resolver->rel, resolver->snapshot);

    findings->overlay = delta_sort_create(&resolver->rule, RelationGetDescr(resolver->rel),
                                          Max(memory, SORTER_LEAST_MEMORY));
    for (int i = 0; i < findings->count; i++)
        if (merge_input_feeds_overlay(&findings->members[i]))
            read_overlay_rows(resolver, reader, i,
                              findings->members[i].is_newcomer ? take_keys : take_rows);
    if (findings->newcomers != NULL)
        intkey_fastpath_seal(findings->newcomers);
    for (int i = 0; i < findings->count; i++)
        if (findings->members[i].is_newcomer)
            read_overlay_rows(resolver, reader, i, take_contested);
    entry_reader_destroy(reader);
    findings->in_memory = delta_sort_finish(findings->overlay);
}
