/* Sets what changes the meaning or the form of SQL text: see fixed_settings.h. */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "storage/relation/fixed_settings.h"

void fixed_settings_add(const char *name, const char *value)
{
    (void)set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                            false);
}

int fixed_settings_begin_with(const char *name, const char *value)
{
    int level = NewGUCNestLevel();

    fixed_settings_add(name, value);
    return level;
}

int fixed_settings_begin(const char *search_path)
{
    const char *const settings[][2] = {
        {"search_path", search_path},
        {"DateStyle", "ISO, MDY"},
        {"IntervalStyle", "postgres"},
        {"TimeZone", "GMT"},
        {"extra_float_digits", "3"},
        {"lc_monetary", "C"},
        {"standard_conforming_strings", "on"},
        {"quote_all_identifiers", "off"},
        {"bytea_output", "hex"},
        {"array_nulls", "on"},
        {"transform_null_equals", "off"},
        {"xmloption", "content"},
        {"default_tablespace", ""},
    };
    int level = NewGUCNestLevel();

    for (size_t i = 0; i < lengthof(settings); i++)
        fixed_settings_add(settings[i][0], settings[i][1]);
    return level;
}

char *fixed_settings_deparse(Node *expression, Relation rel)
{
    List *context =
        rel ? deparse_context_for(RelationGetRelationName(rel), RelationGetRelid(rel)) : NIL;
    int level = fixed_settings_begin(CATALOG_SEARCH_PATH);
    char *text = deparse_expression(expression, context, false, false);

    AtEOXact_GUC(false, level);
    return text;
}
