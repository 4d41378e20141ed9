#include "client/lsp/source/workspace.h"

#include "proto/base/path.h"
#include "proto/base/text.h"

#include <fts.h>

char *workspace_real_path(const char *path)
{
    return realpath(path, NULL) ?: xstrdup(path);
}

char *workspace_absolute_path(const struct workspace *workspace, const char *path)
{
    struct buffer result = {0};
    if (path[0] == '/')
        return path_clean("", path, &result);
    AUTO_FREE char *current = workspace->n_roots > 0 ? NULL : workspace_real_path(".");
    return path_clean(current ?: workspace->roots[0].real, path, &result);
}

static const struct root *find_root(const struct workspace *workspace, const char *path)
{
    ARRAY_FOREACH (root, workspace->roots, workspace->n_roots)
        if (path_inside(path, root->real))
            return root;
    return NULL;
}

char *workspace_given_path(const struct workspace *workspace, const char *path)
{
    struct buffer result = {0};
    const struct root *root = find_root(workspace, path);
    return root ? path_clean(root->given, path_inside(path, root->real), &result) : xstrdup(path);
}

const char *workspace_relative_path(const struct workspace *workspace, const char *path)
{
    const struct root *root = find_root(workspace, path);
    return root ? path_inside(path, root->real) : NULL;
}

static bool holds_packages(const char *folder, size_t length)
{
    static const char *const names[] = {"node_modules", "site-packages", "dist-packages"};
    ARRAY_FOREACH (name, names, ARRAY_LENGTH(names))
        if (length == strlen(*name) && text_after(folder, *name))
            return true;
    return false;
}

static bool is_foreign(const char *folder, size_t length)
{
    return folder[0] == '.' || holds_packages(folder, length);
}

const char *workspace_packaged_path(const char *path)
{
    const char *found = NULL;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        found = holds_packages(path, slash - path) ? slash + 1 : found;
    return found;
}

bool workspace_owns(const struct workspace *workspace, const char *path)
{
    const char *rest = workspace_relative_path(workspace, path);
    for (const char *slash; rest && (slash = strchr(rest, '/'));)
        rest = is_foreign(rest, slash - rest) ? NULL : slash + 1;
    return rest != NULL;
}

void workspace_add_root(struct workspace *workspace, const char *path)
{
    workspace_remove_root(workspace, path);
    *ARRAY_PUSH(workspace->roots, workspace->n_roots, workspace->roots_capacity) =
        (struct root){xstrdup(path), workspace_real_path(path)};
}

void workspace_remove_root(struct workspace *workspace, const char *path)
{
    size_t n_kept = 0;
    ARRAY_FOREACH (root, workspace->roots, workspace->n_roots) {
        if (path && !text_equal(root->given, path)) {
            workspace->roots[n_kept++] = *root;
            continue;
        }
        free(root->given);
        free(root->real);
    }
    workspace->n_roots = n_kept;
    workspace_forget_files(workspace);
}

void workspace_add_prefix(struct workspace *workspace, const char *recorded, const char *folder)
{
    AUTO_BUFFER struct buffer key = {0};
    AUTO_FREE char *absolute = workspace_absolute_path(workspace, folder);
    path_clean("", recorded, &key);
    size_t size = strlen(absolute) + 1;
    if (!table_find(&workspace->prefixes, key.data, key.length))
        memcpy(table_insert(&workspace->prefixes, key.data, key.length, size, NULL), absolute,
               size);
}

bool workspace_add_file(struct workspace *workspace, const char *path)
{
    bool is_new = false;
    const char *kept = table_key(table_insert(&workspace->paths, path, strlen(path), 0, &is_new));
    const char *name = basename(kept);
    struct paths *paths =
        table_insert(&workspace->by_name, name, strlen(name), sizeof(*paths), NULL);
    if (is_new)
        *ARRAY_PUSH(paths->items, paths->count, paths->capacity) = kept;
    return is_new;
}

static void list_root(struct workspace *workspace, char *root, size_t *n_entries)
{
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return;
    for (FTSENT *entry; *n_entries <= WORKSPACE_ENTRIES_MAX && (entry = fts_read(tree));) {
        ++*n_entries;
        if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
            is_foreign(entry->fts_name, entry->fts_namelen))
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_NSOK)
            workspace_add_file(workspace, entry->fts_path);
    }
    fts_close(tree);
}

const struct paths *workspace_namesakes(struct workspace *workspace, const char *name)
{
    size_t n_entries = 0;
    ARRAY_FOREACH (root, workspace->roots, workspace->is_listed ? 0 : workspace->n_roots)
        list_root(workspace, root->real, &n_entries);
    workspace->is_listed = true;
    workspace->is_too_large |= n_entries > WORKSPACE_ENTRIES_MAX;
    return workspace->is_too_large ? NULL : table_find(&workspace->by_name, name, strlen(name));
}

void workspace_forget_files(struct workspace *workspace)
{
    TABLE_FOREACH (struct paths, paths, &workspace->by_name)
        free(paths->items);
    table_done(&workspace->by_name);
    table_done(&workspace->paths);
    workspace->is_listed = false;
    workspace->is_too_large = false;
}

void workspace_done(struct workspace *workspace)
{
    workspace_remove_root(workspace, NULL);
    free(workspace->roots);
    table_done(&workspace->prefixes);
}
