#include "daemon/capture/files/lookup.h"

#include "daemon/capture/files/open.h"
#include "daemon/link/lookup.h"

#include <limits.h>
#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static char *candidate_path(const char *mapped_path, const struct lookup_request *request)
{
    const char *name = request->name;
    size_t length = strlen(name);
    if (length < 3 || length > NAME_MAX || strchr(name, '/'))
        return NULL;
    const char *slash = strrchr(mapped_path, '/');
    int folder_length = slash ? (int)(slash - mapped_path) : 0;
    switch (request->place) {
    case LOOKUP_BUILD_ID:
        if (strspn(name, "0123456789abcdef") != length)
            return NULL;
        return xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", name, name + 2);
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

static int find(const struct message *message)
{
    const struct lookup_request *request = MESSAGE_BODY(message, struct lookup_request);
    const struct file_origin *origin = request ? files_origin(request->file) : NULL;
    AUTO_FREE char *path = origin ? candidate_path(origin->path, request) : NULL;
    AUTO_CLOSE int path_fd = path ? root_resolve(origin->root, path) : -1;
    return path_fd >= 0 ? files_reopen(path_fd) : -1;
}

void lookup_answer(const struct message *message)
{
    AUTO_CLOSE int fd = message->type == MESSAGE_LOOKUP ? find(message) : -1;
    channel_send(HELPER_FD_FILES, MESSAGE_LOOKUP_RESULT, NULL, 0, fd);
}
