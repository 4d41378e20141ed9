#include "daemon/inspector/package.h"

#include "proto/base/file.h"
#include "proto/base/text.h"

#include <glob.h>

#define FILE_LISTS "/var/lib/dpkg/info/*.list"
#define FILE_LIST_MAX (64 * MIB)
#define SUFFIX ".list"

/* Every list, each after a line of "#" and its package. */
static char *read_lists(void)
{
    struct buffer all = {0};
    glob_t found = {0};
    glob(FILE_LISTS, GLOB_NOSORT, NULL, &found);
    ARRAY_FOREACH (path, found.gl_pathv, found.gl_pathc) {
        const char *name = basename(*path);
        size_t length = strchr(name, ':') ? strcspn(name, ":") : strlen(name) - strlen(SUFFIX);
        buffer_printf(&all, "\n#%.*s\n", (int)length, name);
        file_read(*path, FILE_LIST_MAX, &all);
    }
    globfree(&found);
    return buffer_string(&all);
}

static const char *find_line(const char *lists, const char *path)
{
    AUTO_FREE char *line = xasprintf("\n%s\n", path);
    return strstr(lists, line);
}

char *package_of_file(char **cache, const char *path)
{
    const char *lists = *cache = *cache ?: read_lists();
    /* A package may still list /lib or /bin for what is now under /usr. */
    const char *at = find_line(lists, path) ?: find_line(lists, text_after(path, "/usr") ?: path);
    while (at && !text_after(at, "\n#"))
        at = memrchr(lists, '\n', at - lists);
    return at ? xstrndup(at + 2, strcspn(at + 2, "\n")) : NULL;
}
