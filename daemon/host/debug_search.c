#include "daemon/host/debug_search.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static char *build_id_path(const char *name)
{
    size_t length = strlen(name);
    if (length < 3 || strspn(name, "0123456789abcdef") != length)
        return NULL;
    return xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", name, name + 2);
}

static char *candidate_path(const char *mapped_path, const struct lookup_request *request)
{
    const char *name = request->name;
    if (request->place == LOOKUP_ALTERNATE)
        return name[0] == '/' ? xstrdup(name) : NULL;
    if (strlen(name) > NAME_MAX || strchr(name, '/'))
        return NULL;
    if (request->place == LOOKUP_BUILD_ID)
        return build_id_path(name);
    const char *slash = mapped_path ? strrchr(mapped_path, '/') : NULL;
    if (!slash)
        return NULL;
    int folder_length = (int)(slash - mapped_path);
    switch (request->place) {
    case LOOKUP_BESIDE:
        return xasprintf("%.*s/%s", folder_length, mapped_path, name);
    case LOOKUP_DOT_DEBUG:
        return xasprintf("%.*s/.debug/%s", folder_length, mapped_path, name);
    case LOOKUP_GLOBAL_DEBUG:
        return xasprintf(DEBUG_FOLDER "%.*s/%s", folder_length, mapped_path, name);
    default:
        return NULL;
    }
}

/* An alternate file may be anywhere, so it must be an object file, a type that no program
 * or core dump has. Files that claim to be empty, as those in /proc do, are not even read. */
static bool is_debug_file(int fd, enum lookup_place place)
{
    struct stat status;
    Elf32_Ehdr header;
    if (fstat(fd, &status) < 0 || status.st_size == 0 ||
        pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    return place == LOOKUP_ALTERNATE ? header.e_type == ET_REL : header.e_type != ET_CORE;
}

enum lookup_status debug_search_find(const struct debug_search *search,
                                     const struct lookup_request *request, char **path, int *fd)
{
    *path = candidate_path(search->mapped_path, request);
    if (!*path || strlen(*path) >= PATH_MAX) {
        free(TAKE(*path));
        return LOOKUP_ABSENT;
    }
    AUTO_CLOSE int file = search->opener.open(
        search->opener.user, request->in_host ? search->host_root : search->target_root, *path);
    if (file < 0)
        return file == -EACCES && !request->in_host ? LOOKUP_FORBIDDEN : LOOKUP_ABSENT;
    if (!is_debug_file(file, request->place))
        return LOOKUP_WRONG_KIND;
    *fd = take_fd(&file);
    return LOOKUP_FOUND;
}
