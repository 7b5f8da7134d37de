/*
 * Our tables' changes cannot be decoded, and no publication may lose them in silence. One that
 * names such a table, or its partitioned parent, is refused; one that covers it along with a
 * schema or the whole database draws a warning.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_publication.h"
#include "utils/lsyscache.h"

#include "interface/ddl/publication.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_list.h"

#define NOT_DECODED "Changes to append_delta tables are not sent by logical replication."

static void refuse(Oid publication, Oid relid)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("publication \"%s\" cannot include append_delta table \"%s\"",
                           get_publication_name(publication, false), get_rel_name(relid)),
                    errdetail(NOT_DECODED),
                    errhint("Publish a heap table instead. The subscriber's table may use "
                            "append_delta.")));
}

static void warn(Oid publication, Oid relid)
{
    if (!relid_is_append_delta(relid) || get_rel_relkind(relid) != RELKIND_RELATION ||
        get_rel_persistence(relid) != RELPERSISTENCE_PERMANENT)
        return;
    ereport(WARNING, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                      errmsg("publication \"%s\" will not publish changes to table \"%s\"",
                             get_publication_name(publication, false), get_rel_name(relid)),
                      errdetail(NOT_DECODED)));
}

void publication_check_statement(Node *tree)
{
    const char *name;
    ListCell *cell;

    if (IsA(tree, CreatePublicationStmt)) {
        name = castNode(CreatePublicationStmt, tree)->pubname;
    } else {
        const AlterPublicationStmt *alter = castNode(AlterPublicationStmt, tree);

        if (alter->pubobjects == NIL || alter->action == AP_DropObjects)
            return;
        name = alter->pubname;
    }
    if (!OidIsValid(am_identity_access_method()))
        return;
    CommandCounterIncrement();

    const Publication *publication = GetPublicationByName(name, true);

    if (publication == NULL)
        return;
    foreach (cell, GetPublicationRelations(publication->oid, PUBLICATION_PART_ALL))
        if (option_list_applies(lfirst_oid(cell)))
            refuse(publication->oid, lfirst_oid(cell));

    List *covered = publication->alltables
                        ? GetAllTablesPublicationRelations(false)
                        : GetAllSchemaPublicationRelations(publication->oid, PUBLICATION_PART_LEAF);

    list_sort(covered, list_oid_cmp);
    list_deduplicate_oid(covered);
    foreach (cell, covered)
        warn(publication->oid, lfirst_oid(cell));
}

void publication_check_table(Oid relid)
{
    List *lineage = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
    List *covering = GetAllTablesPublications();
    ListCell *cell;

    foreach (cell, lcons_oid(relid, lineage)) {
        Oid table = lfirst_oid(cell);
        List *naming = GetRelationPublications(table);

        if (naming != NIL)
            refuse(linitial_oid(naming), relid);
        covering =
            list_concat_unique_oid(covering, GetSchemaPublications(get_rel_namespace(table)));
    }
    foreach (cell, covering)
        warn(lfirst_oid(cell), relid);
}
