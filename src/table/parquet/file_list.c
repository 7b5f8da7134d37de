/* Expands patterns of paths, one folder at a time: see file_list.h. */
#include "postgres.h"

#include <fnmatch.h>

#include "catalog/pg_authid.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "codec/base/hashing.h"
#include "table/parquet/file_list.h"

#define WILDCARDS "*?["
#define ANY_FOLDERS "**"

void file_list_check_privilege(bool writes)
{
    if (!has_privs_of_role(GetUserId(),
                           writes ? ROLE_PG_WRITE_SERVER_FILES : ROLE_PG_READ_SERVER_FILES))
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("permission denied to %s Parquet files on the server",
                               writes ? "write" : "read"),
                        errdetail("It takes the privileges of the role \"%s\".",
                                  writes ? "pg_write_server_files" : "pg_read_server_files"),
                        errhint("psql's \\copy uses the client's files, and needs no such role.")));
}

uint64 file_version(const struct stat *status)
{
    return hash_step(hash_step(hash_step(hash_step(HASH_SEED, status->st_ino), status->st_size),
                               status->st_mtim.tv_sec),
                     status->st_mtim.tv_nsec);
}

/* False if there is no such file. A file that cannot be examined must not pass for none. */
static bool examine(const char *path, bool follows_link, struct stat *status)
{
    if ((follows_link ? stat(path, status) : lstat(path, status)) == 0)
        return true;
    if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not stat \"%s\": %m", path)));
    return false;
}

static List *add_file(List *files, const char *path)
{
    struct stat status;

    if (!examine(path, true, &status) || !S_ISREG(status.st_mode))
        return files;

    ListedFile *file = palloc(sizeof(ListedFile));

    *file = (ListedFile){.path = path, .size = status.st_size, .version = file_version(&status)};
    return lappend(files, file);
}

/* What Spark, Hadoop and Dask leave beside their files: markers, summaries and unfinished work. */
static bool is_bookkeeping(const char *name)
{
    static const char *const patterns[] = {"_SUCCESS",         "_temporary",      "_metadata",
                                           "_common_metadata", "_spark_metadata", "_started_[0-9]*",
                                           "_committed_[0-9]*"};

    for (size_t i = 0; name[0] == '_' && i < lengthof(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* The paths in a folder, which is empty or ends in a slash, whose names match. */
static List *matching_entries(const char *folder, const char *pattern)
{
    const char *path = folder[0] ? folder : ".";
    List *entries = NIL;
    struct stat status;

    if (!examine(path, true, &status) || !S_ISDIR(status.st_mode))
        return NIL;

    DIR *directory = AllocateDir(path);

    for (const struct dirent *entry; (entry = ReadDir(directory, path)) != NULL;) {
        CHECK_FOR_INTERRUPTS();
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 && !is_bookkeeping(entry->d_name))
            entries = lappend(entries, psprintf("%s%s", folder, entry->d_name));
    }
    FreeDir(directory);
    return entries;
}

static List *expand(List *files, const char *folder, const char *pattern)
{
    const char *slash = strchr(pattern, '/');
    char *part = slash ? pnstrdup(pattern, slash - pattern) : pstrdup(pattern);
    struct stat status;
    ListCell *cell;

    check_stack_depth();
    if (strcmp(part, ANY_FOLDERS) == 0) {
        /* Links could lead in a circle, or to the same files twice. */
        foreach (cell, matching_entries(folder, "*")) {
            if (examine(lfirst(cell), false, &status) && S_ISDIR(status.st_mode))
                files = expand(files, psprintf("%s/", (char *)lfirst(cell)), pattern);
        }
        return expand(files, folder, slash ? slash + 1 : "*");
    }
    foreach (cell, strpbrk(part, WILDCARDS) ? matching_entries(folder, part)
                                            : list_make1(psprintf("%s%s", folder, part)))
        files = slash ? expand(files, psprintf("%s/", (char *)lfirst(cell)), slash + 1)
                      : add_file(files, lfirst(cell));
    return files;
}

static int compare_paths(const ListCell *a, const ListCell *b)
{
    return strcmp(((ListedFile *)lfirst(a))->path, ((ListedFile *)lfirst(b))->path);
}

static void report_no_file(const char *pattern)
{
    struct stat status;

    if (strstr(pattern, "://"))
        ereport(ERROR,
                (errcode(ERRCODE_UNDEFINED_FILE), errmsg("no file matches \"%s\"", pattern),
                 errhint("URLs and object stores are not supported. Name a path on the server.")));
    if (strpbrk(pattern, WILDCARDS))
        ereport(ERROR,
                (errcode(ERRCODE_UNDEFINED_FILE), errmsg("no file matches \"%s\"", pattern)));
    if (stat(pattern, &status) != 0)
        ereport(ERROR, (errcode_for_file_access(),
                        errmsg("could not open file \"%s\" for reading: %m", pattern)));
    ereport(ERROR,
            (errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a regular file", pattern),
             S_ISDIR(status.st_mode)
                 ? errhint("The pattern \"%s%s**/*.parquet\" names the files in it.", pattern,
                           pattern[strlen(pattern) - 1] == '/' ? "" : "/")
                 : 0));
}

List *file_list_expand(const char *pattern)
{
    List *found = add_file(NIL, pstrdup(pattern));
    List *files = NIL;
    ListCell *cell;

    if (found == NIL)
        found = expand(NIL, "", pattern);
    if (found == NIL)
        report_no_file(pattern);

    /* Two "**" can reach a file in several ways. */
    list_sort(found, compare_paths);
    foreach (cell, found) {
        if (files == NIL || compare_paths(cell, list_last_cell(files)) != 0)
            files = lappend(files, lfirst(cell));
    }
    return files;
}

/* Hive writes some characters as % and two hexadecimal digits. */
static const char *unescape(const char *start, const char *end, const char *path)
{
    char *text = palloc(end - start + 1);
    int length = 0;

    for (const char *at = start; at < end; at++) {
        if (*at == '%' && end - at > 2 && isxdigit((uint8)at[1]) && isxdigit((uint8)at[2])) {
            text[length++] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            text[length++] = *at;
        }
    }
    text[length] = '\0';
    if (!pg_verify_mbstr(PG_UTF8, text, length, true))
        ereport(ERROR, (errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
                        errmsg("a folder of Parquet file \"%s\" is not named in UTF-8", path)));
    return pg_any_to_server(text, length, PG_UTF8);
}

List *file_list_folder_columns(const char *path)
{
    List *columns = NIL;
    ListCell *cell;

    for (const char *start = path, *end; (end = strchr(start, '/')) != NULL; start = end + 1) {
        const char *equals = memchr(start, '=', end - start);

        if (!equals || equals == start)
            continue;

        FolderColumn *column = palloc(sizeof(FolderColumn));

        *column = (FolderColumn){unescape(start, equals, path), unescape(equals + 1, end, path)};
        if (strcmp(column->value, "__HIVE_DEFAULT_PARTITION__") == 0 ||
            strcmp(column->value, "NULL") == 0)
            column->value = NULL;
        foreach (cell, columns) {
            if (strcmp(((FolderColumn *)lfirst(cell))->name, column->name) == 0)
                columns = foreach_delete_current(columns, cell);
        }
        columns = lappend(columns, column);
    }
    return columns;
}
