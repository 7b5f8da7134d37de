/* Decides what guards a load against being stored twice, and consults the table's receipts. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "partitioning/partdesc.h"
#include "utils/guc.h"

#include "table/identity.h"
#include "table/load.h"
#include "table/option_parse.h"
#include "table/receipt.h"

static char *insert_token;

void load_init(void)
{
    DefineCustomStringVariable("append_delta.insert_token",
                               "Names a load, so that a repeat of it stores nothing.", NULL,
                               &insert_token, "", PGC_USERSET, 0, NULL, NULL, NULL);
}

/* REFRESH inserts into a materialized view, and is no load. */
static bool is_plain_table_of_ours(Relation rel)
{
    return relation_is_append_delta(rel) && rel->rd_rel->relkind == RELKIND_RELATION;
}

static bool is_partitioned(Relation rel)
{
    return rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
           OidIsValid(identity_access_method());
}

static bool takes_tokens(Relation rel)
{
    ListCell *cell;

    if (!is_partitioned(rel))
        return is_plain_table_of_ours(rel);
    if (option_list_applies(RelationGetRelid(rel)))
        return true;
    foreach (cell, find_all_inheritors(RelationGetRelid(rel), NoLock, NULL))
        if (relid_is_append_delta(lfirst_oid(cell)))
            return true;
    return false;
}

/* Where the option is not in use, the first partition settles this. */
static bool all_partitions_deduplicate(Relation rel)
{
    PartitionDesc partitions = RelationGetPartitionDesc(rel, true);
    int count = partitions->nparts;

    /* Looking a partition up can invalidate the descriptor, but it stays until `rel` is closed. */
    for (int i = 0; i < count; i++) {
        TableOptions options;

        if (!option_list_applies(partitions->oids[i]))
            return false;
        option_parse(option_list_load(partitions->oids[i]), NULL, &options);
        if (!options.deduplicate_inserts)
            return false;
    }
    return count > 0;
}

bool load_deduplicates(Relation rel)
{
    bool partitioned = is_partitioned(rel);
    TableOptions options;

    if (!partitioned && !is_plain_table_of_ours(rel))
        return false;
    options_get(rel, &options);
    return options.deduplicate_inserts || (partitioned && all_partitions_deduplicate(rel));
}

LoadGuard load_guard(Relation rel)
{
    if (insert_token[0] != '\0')
        return takes_tokens(rel) ? GUARD_TOKEN : GUARD_NONE;
    return load_deduplicates(rel) ? GUARD_ROWS : GUARD_NONE;
}

/* A load may take several statements. */
bool load_repeats_token(Relation rel)
{
    return receipt_claim(rel, RECEIPT_TOKEN, digest_of_text(insert_token)) == RECEIPT_COMMITTED;
}

bool load_repeats_rows(Relation rel, RowDigest *rows)
{
    Digest digest;

    return digest_end(rows, &digest) && receipt_claim(rel, RECEIPT_ROWS, digest) != RECEIPT_NEW;
}

void load_report_repeat(Relation rel, LoadGuard guard)
{
    if (guard == GUARD_TOKEN)
        ereport(NOTICE, (errmsg("table \"%s\" already has insert token \"%s\", skipping",
                                RelationGetRelationName(rel), insert_token)));
    else
        ereport(NOTICE,
                (errmsg("table \"%s\" already has these rows from an earlier statement, skipping",
                        RelationGetRelationName(rel))));
}
