/* Finds the tables that a statement may have brought into a publication, and checks each. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_publication.h"

#include "interface/ddl/publication.h"
#include "storage/relation/am_identity.h"
#include "storage/relation/option_parse.h"
#include "table/decoding/publications.h"

void publication_check_table(Oid relid)
{
    TableOptions options;

    option_parse(option_list_load(relid), NULL, &options);
    if (!options.logical_decoding)
        publications_require_none(relid);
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

    List *covered = publication->alltables
                        ? GetAllTablesPublicationRelations(false)
                        : GetAllSchemaPublicationRelations(publication->oid, PUBLICATION_PART_LEAF);

    foreach (cell,
             list_concat(covered, GetPublicationRelations(publication->oid, PUBLICATION_PART_LEAF)))
        if (relid_is_append_delta(lfirst_oid(cell)))
            publication_check_table(lfirst_oid(cell));
}
