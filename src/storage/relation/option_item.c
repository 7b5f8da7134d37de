/* As in an index, an expression is in parentheses, or is a call of a function. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "storage/relation/fixed_settings.h"
#include "storage/relation/option_item.h"

#define SPACES " \t\n\r\f"

/* The comma or the end after an item; NULL if its quotes or parentheses do not match. */
static const char *item_end(const char *at, bool *is_expression)
{
    int depth = 0;

    *is_expression = false;
    for (; *at != '\0' && (*at != ',' || depth > 0); at++) {
        if (*at == '"' || (*at == '\'' && *is_expression)) {
            at = strchr(at + 1, *at);
        } else if (*at == '(') {
            *is_expression = true;
            depth++;
        } else if (*at == ')' && *is_expression) {
            depth--;
        }
        if (at == NULL || depth < 0)
            return NULL;
    }
    return depth == 0 ? at : NULL;
}

List *option_items_split(const char *value)
{
    List *items = NIL;

    for (;; value++) {
        OptionItem *item = palloc(sizeof(OptionItem));
        const char *start = value + strspn(value, SPACES);
        List *names = NIL;

        value = item_end(start, &item->is_expression);
        if (value == NULL)
            return NIL;
        item->text = pnstrdup(start, value - start);
        if (!item->is_expression) {
            if (!SplitIdentifierString(item->text, ',', &names) || list_length(names) != 1)
                return NIL;
            item->text = linitial(names);
        }
        items = lappend(items, item);
        if (*value == '\0')
            return items;
    }
}

const char *option_item_quote(const char *name)
{
    int level = fixed_settings_begin(CATALOG_SEARCH_PATH);
    const char *quoted = quote_identifier(name);

    AtEOXact_GUC(false, level);
    return quoted;
}

char *option_items_join(const List *items)
{
    StringInfoData value;
    ListCell *cell;

    initStringInfo(&value);
    foreach (cell, items) {
        const OptionItem *item = lfirst(cell);

        appendStringInfo(&value, "%s%s", value.len > 0 ? ", " : "",
                         item->is_expression ? item->text : quote_identifier(item->text));
    }
    return items != NIL ? value.data : NULL;
}

/* A position in an error would be taken for one in the statement. */
static void name_expression(void *text)
{
    errposition(0);
    errcontext("expression %s of a table's option", (const char *)text);
}

/* The text is parsed with a parenthesis before it, and with backslashes as item_end() takes them.
 */
Node *option_item_parse(const OptionItem *item)
{
    ErrorContextCallback context = {error_context_stack, name_expression, item->text};
    int level = fixed_settings_begin_with("standard_conforming_strings", "on");

    error_context_stack = &context;

    RawStmt *raw = linitial(raw_parser(psprintf("(%s)", item->text), RAW_PARSE_PLPGSQL_EXPR));

    error_context_stack = context.previous;
    AtEOXact_GUC(false, level);
    return linitial_node(ResTarget, castNode(SelectStmt, raw->stmt)->targetList)->val;
}

static bool find_references(Node *node, void *references)
{
    if (node == NULL || !IsA(node, ColumnRef))
        return raw_expression_tree_walker(node, find_references, references);
    if (IsA(llast(((ColumnRef *)node)->fields), String))
        *(List **)references = lappend(*(List **)references, node);
    return false;
}

static List *column_references(const OptionItem *item)
{
    List *references = NIL;

    find_references(option_item_parse(item), &references);
    return references;
}

List *option_item_columns(const OptionItem *item)
{
    List *names = NIL;
    ListCell *cell;

    if (!item->is_expression)
        return list_make1(makeString(item->text));
    foreach (cell, column_references(item))
        names = lappend(names, llast(lfirst_node(ColumnRef, cell)->fields));
    return names;
}

static int compare_last_first(const ListCell *a, const ListCell *b)
{
    return lfirst_node(ColumnRef, b)->location - lfirst_node(ColumnRef, a)->location;
}

void option_item_rename(OptionItem *item, const char *column, const char *new_name)
{
    List *references = item->is_expression ? column_references(item) : NIL;
    int previous = -1;
    ListCell *cell;

    if (!item->is_expression && strcmp(item->text, column) == 0)
        item->text = pstrdup(new_name);
    list_sort(references, compare_last_first);
    foreach (cell, references) {
        const ColumnRef *reference = lfirst(cell);
        int start = reference->location - 1;

        if (start != previous && strcmp(strVal(llast(reference->fields)), column) == 0)
            item->text =
                psprintf("%s%s%s", pnstrdup(item->text, start), option_item_quote(new_name),
                         item->text + start + strlen(option_item_quote(column)));
        previous = start;
    }
}
