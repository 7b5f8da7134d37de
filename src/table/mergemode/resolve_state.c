/* Feeds the overlay and the newcomers from the members of a table. */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "table/mergemode/resolve_state.h"
#include "compute/sort/external_sort.h"

static Selection keep_strays(const uint64 *strays, const Reader *reader, int vector, uint16 *room)
{
    int count = 0;

    for (int start = 0; start < VECTOR_ROWS; start += 64) {
        for (uint64 word = strays[(vector * VECTOR_ROWS + start) / 64]; word != 0;
             word &= word - 1) {
            int row = start + pg_rightmost_one_pos64(word);

            room[count] = (uint16)row;
            count += !reader_hides(reader, vector * VECTOR_ROWS + row);
        }
    }
    return (Selection){count, room};
}

static const Vector *read_keys(Resolver *resolver, Reader *reader, const Selection *rows)
{
    return reader_column(reader, resolver->rule.key[0], rows);
}

static void take_keys(Resolver *resolver, Reader *reader, const Selection *rows, int number)
{
    newcomers_add(resolver->findings->newcomers, read_keys(resolver, reader, rows), rows);
}

static void take_rows(Resolver *resolver, Reader *reader, const Selection *rows, int number)
{
    Findings *findings = resolver->findings;

    overlay_add(findings->overlay, reader, rows, number);
    if (findings->newcomers != NULL)
        newcomers_contest(findings->newcomers, read_keys(resolver, reader, rows), rows);
}

static void take_contested(Resolver *resolver, Reader *reader, const Selection *rows, int number)
{
    Findings *findings = resolver->findings;
    Selection contested =
        newcomers_sift(findings->newcomers, read_keys(resolver, reader, rows), rows,
                       findings->flips, row_id(number, row_position(reader_row_id(reader, 0))));

    if (contested.count > 0)
        overlay_add(findings->overlay, reader, &contested, number);
}

/* Takes some rows of the reader's vector, in the member of this number. */
typedef void (*RowTaker)(Resolver *resolver, Reader *reader, const Selection *rows, int number);

static void read_overlay_rows(Resolver *resolver, Reader *reader, int number, RowTaker take)
{
    const Member *member = &resolver->findings->members[number];
    Backbone *backbone = resolver->findings->backbone;
    uint16 strays[VECTOR_ROWS];

    if (member->in_backbone)
        backbone_open(backbone, member);
    reader_open(reader, member->entry);
    for (int vector = 0; vector < reader_vectors(reader); vector++) {
        if (!(member->vectors >> vector & 1))
            continue;

        Selection rows = reader_seek(reader, vector);

        if (member->in_backbone)
            rows = keep_strays(backbone_strays(backbone), reader, vector, strays);
        if (rows.count > 0 && resolver->sieve != NULL)
            rows = resolver->sieve->rows(resolver->sieve, reader, &rows);
        if (rows.count > 0)
            take(resolver, reader, &rows, number);
    }
}

void findings_load_overlay(Resolver *resolver)
{
    Findings *findings = resolver->findings;
    Size memory = resolver->memory / MEMORY_PARTS * (MEMORY_PARTS - (findings->newcomers ? 2 : 1));
    Reader *reader = reader_create(resolver->rel, resolver->snapshot);

    findings->overlay = overlay_create(&resolver->rule, RelationGetDescr(resolver->rel),
                                       Max(memory, SORTER_LEAST_MEMORY));
    for (int i = 0; i < findings->count; i++)
        if (member_feeds_overlay(&findings->members[i]))
            read_overlay_rows(resolver, reader, i,
                              findings->members[i].is_newcomer ? take_keys : take_rows);
    if (findings->newcomers != NULL)
        newcomers_seal(findings->newcomers);
    for (int i = 0; i < findings->count; i++)
        if (findings->members[i].is_newcomer)
            read_overlay_rows(resolver, reader, i, take_contested);
    reader_destroy(reader);
    findings->in_memory = overlay_finish(findings->overlay);
}
