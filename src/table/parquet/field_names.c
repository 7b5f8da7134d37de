/* Shortens names to identifiers, numbers those that repeat, and matches them to columns. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/formatting.h"
#include "utils/hsearch.h"

#include "table/parquet/field_names.h"

/* ASCII is folded first, as in SQL: a Turkish locale would take the dot off the i of ID. */
char *name_as_identifier(const char *name, bool folds)
{
    int length = pg_mbcliplen(name, (int)strlen(name), NAMEDATALEN - 1);

    return folds ? str_tolower(asc_tolower(name, length), length, DEFAULT_COLLATION_OID)
                 : pnstrdup(name, length);
}

typedef struct TakenName {
    char identifier[NAMEDATALEN];
    int repeats;
} TakenName;

/* NULL if the name was free. */
static TakenName *take_name(HTAB *names, const char *name)
{
    bool is_taken;
    TakenName *entry = hash_search(names, name_as_identifier(name, false), HASH_ENTER, &is_taken);

    if (!is_taken)
        entry->repeats = 0;
    return is_taken ? entry : NULL;
}

static char *numbered_name(const char *name, int number)
{
    const char *suffix = psprintf("_%d", number);
    int room = NAMEDATALEN - 1 - (int)strlen(suffix);

    return psprintf("%.*s%s", pg_mbcliplen(name, (int)strlen(name), room), name, suffix);
}

/* A name that is made up never displaces one of the file's own. */
void name_columns_uniquely(ParquetField *root)
{
    HASHCTL shape = {
        .keysize = NAMEDATALEN, .entrysize = sizeof(TakenName), .hcxt = CurrentMemoryContext};
    HTAB *names = hash_create("parquet names", root->child_count + 1, &shape,
                              HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
    List *unnamed = NIL;
    ListCell *cell;

    for (int i = 0; i < root->child_count; i++)
        if (!root->children[i].name[0] || take_name(names, root->children[i].name))
            unnamed = lappend_int(unnamed, i);
    foreach (cell, unnamed) {
        ParquetField *field = &root->children[lfirst_int(cell)];

        if (!field->name[0])
            field->name = psprintf("C%d", lfirst_int(cell));

        TakenName *first = take_name(names, field->name);

        for (bool is_taken = first != NULL; is_taken;) {
            CHECK_FOR_INTERRUPTS();
            field->name = numbered_name(first->identifier, ++first->repeats);
            is_taken = take_name(names, field->name) != NULL;
        }
    }
    hash_destroy(names);
}

/* `keys` has each offered name as an identifier, or NULL if it is out of the running. */
static int find_key(char *const *keys, int start, int count, const char *key)
{
    CHECK_FOR_INTERRUPTS();
    for (int i = start; i < count; i++)
        if (keys[i] && keys[i][0] == key[0] && strcmp(keys[i], key) == 0)
            return i;
    return NO_MATCH;
}

int *match_names(const char *const *wanted, int wanted_count, const char *const *offered,
                 int offered_count, const char *file)
{
    int *matches = palloc(wanted_count * sizeof(int));
    char **keys = palloc(offered_count * sizeof(char *));
    bool is_complete = true;

    for (int i = 0; i < offered_count; i++)
        keys[i] = name_as_identifier(offered[i], false);
    for (int w = 0; w < wanted_count; w++) {
        matches[w] = wanted[w] ? find_key(keys, 0, offered_count, wanted[w]) : NO_MATCH;
        if (matches[w] != NO_MATCH)
            keys[matches[w]] = NULL;
        is_complete &= !wanted[w] || matches[w] != NO_MATCH;
    }
    for (int i = 0; !is_complete && i < offered_count; i++)
        keys[i] = keys[i] ? name_as_identifier(keys[i], true) : NULL;
    for (int w = 0; w < wanted_count && offered_count > 0; w++) {
        if (!wanted[w] || matches[w] != NO_MATCH)
            continue;

        const char *key = name_as_identifier(wanted[w], true);
        int first = matches[w] = find_key(keys, 0, offered_count, key);
        int second = first == NO_MATCH ? NO_MATCH : find_key(keys, first + 1, offered_count, key);

        if (second != NO_MATCH)
            ereport(ERROR, (errcode(ERRCODE_AMBIGUOUS_COLUMN),
                            errmsg("column \"%s\" matches both \"%s\" and \"%s\" of Parquet file "
                                   "\"%s\"",
                                   wanted[w], offered[first], offered[second], file)));
    }
    return matches;
}
