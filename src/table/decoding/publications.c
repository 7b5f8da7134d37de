/* Reads the catalogs of publications. */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_publication.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/decoding/publications.h"

List *publications_covering(Oid relid)
{
    if (get_rel_persistence(relid) != RELPERSISTENCE_PERMANENT ||
        get_rel_relkind(relid) == RELKIND_MATVIEW)
        return NIL;

    List *lineage = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
    List *covering = GetAllTablesPublications();
    ListCell *cell;

    foreach (cell, lcons_oid(relid, lineage)) {
        Oid table = lfirst_oid(cell);

        covering = list_concat_unique_oid(covering, GetRelationPublications(table));
        covering =
            list_concat_unique_oid(covering, GetSchemaPublications(get_rel_namespace(table)));
    }
    return covering;
}

bool publications_send_rows(Relation rel)
{
    PublicationDesc all;

    RelationBuildPublicationDesc(rel, &all);
    return all.pubactions.pubinsert || all.pubactions.pubupdate || all.pubactions.pubdelete;
}

bool publications_allow_delete(Relation rel)
{
    PublicationDesc all;

    RelationBuildPublicationDesc(rel, &all);
    return all.rf_valid_for_delete && all.cols_valid_for_delete &&
           compat_publishes_generated_identity(all) &&
           (!all.pubactions.pubdelete || rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL ||
            OidIsValid(RelationGetReplicaIndex(rel)));
}

void publications_require_none(Oid relid)
{
    List *covering = publications_covering(relid);

    if (covering != NIL)
        ereport(ERROR,
                (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                 errmsg("publication \"%s\" cannot cover table \"%s\" with logical_decoding off",
                        get_publication_name(linitial_oid(covering), false), get_rel_name(relid)),
                 errdetail("Subscribers would miss the table's changes."),
                 errhint("Leave the option logical_decoding on, or keep the table out of the "
                         "publication.")));
}
