/* Decides what guards a load against being stored twice, and consults the table's dedup records. */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "utils/rls.h"

#include "storage/relation/am_identity.h"
#include "table/dedup/load_dedup.h"
#include "storage/relation/option_parse.h"
#include "table/dedup/retry_guard.h"
#include "storage/relation/options.h"

/* REFRESH inserts into a materialized view, and is no load. */
static bool is_plain_table_of_ours(Relation rel)
{
    return relation_is_append_delta(rel) && rel->rd_rel->relkind == RELKIND_RELATION;
}

static bool is_partitioned(Relation rel)
{
    return rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
           OidIsValid(am_identity_access_method());
}

bool load_dedup_takes_tokens(Relation rel)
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

bool load_dedup_compares_rows(Relation rel)
{
    bool partitioned = is_partitioned(rel);
    TableOptions options;

    if (!partitioned && !is_plain_table_of_ours(rel))
        return false;
    options_get(rel, &options);
    return options.deduplicate_inserts || (partitioned && all_partitions_deduplicate(rel));
}

/* A load may take several statements, so the transaction's own dedup record makes no repeat. */
static bool claim(Relation rel, const Token *token)
{
    return load_dedup_takes_tokens(rel) && (retry_guard_has_skipped(RelationGetRelid(rel), token) ||
                                            dedup_log_claim(rel, &token->key) == DEDUP_COMMITTED);
}

bool load_dedup_repeats_insert(Relation rel, const Token *token)
{
    if (!claim(rel, token))
        return false;
    retry_guard_check_token(RelationGetRelid(rel), token);
    return true;
}

/* The nearest table that knows the token decides, from a partition up to `top`. */
static bool is_committed_above(Relation rel, Oid top, const Token *token)
{
    List *tables = get_partition_ancestors(RelationGetRelid(rel));
    DedupAnswer answer = DEDUP_NEW;
    ListCell *cell;

    if (is_partitioned(rel) || is_plain_table_of_ours(rel))
        tables = lcons_oid(RelationGetRelid(rel), tables);
    foreach (cell, tables)
        if (answer == DEDUP_NEW && lfirst_oid(cell) != top)
            answer = dedup_log_look_up(lfirst_oid(cell), &token->key);
        else
            break;
    return answer == DEDUP_COMMITTED;
}

bool load_dedup_repeats_change(Relation rel, const Token *token)
{
    if (!rel->rd_rel->relispartition || !is_committed_above(rel, InvalidOid, token))
        return claim(rel, token);
    retry_guard_note_skip(RelationGetRelid(rel), token);
    return true;
}

/* Under plain inheritance the parent may be a heap table, so each child keeps the token itself. */
bool load_dedup_skips_child(Relation rel, Oid named, const Token *token)
{
    return rel->rd_rel->relispartition ? is_committed_above(rel, named, token) : claim(rel, token);
}

/* A repeat would tell a role under row security what other roles have stored. */
DedupAnswer load_dedup_claim_rows(Relation rel, RowDigest *rows, DedupKey *key)
{
    *key = (DedupKey){.kind = DEDUP_ROWS,
                      .role = GetUserId(),
                      .any_role =
                          check_enable_rls(RelationGetRelid(rel), InvalidOid, true) != RLS_ENABLED};
    return digest_end(rows, &key->digest) ? dedup_log_claim(rel, key) : DEDUP_NEW;
}

void load_dedup_report_repeat(Relation rel, const Token *token)
{
    if (token != NULL)
        ereport(NOTICE, (errmsg("table \"%s\" already has insert token \"%s\", skipping",
                                RelationGetRelationName(rel), token->name)));
    else
        ereport(NOTICE,
                (errmsg("table \"%s\" already has these rows from an earlier statement, skipping",
                        RelationGetRelationName(rel))));
}

void load_dedup_refuse_cascade(Relation rel, const Token *token)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot cascade to table \"%s\", which already has insert token \"%s\"",
                           RelationGetRelationName(rel), token->name),
                    errdetail("The load is a repeat for this table, but not for the one that the "
                              "statement names.")));
}
