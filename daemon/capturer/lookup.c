#include "daemon/capturer/lookup.h"

#include <fcntl.h>

#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/files/jit.h"
#include "daemon/host/debug_search.h"
#include "daemon/ipc/lookup.h"

static const struct root *own_root(struct lookups *lookups)
{
    if (!lookups->own_root)
        lookups->own_root = root_of_self(lookups->capturer->roots);
    return lookups->own_root;
}

static enum lookup_status find_file(struct lookups *lookups, const struct file_origin *origin,
                                    const struct lookup_request *request,
                                    struct lookup_result *result, char **path, int *fd)
{
    /* The kernel decides when the file is opened whether it shows addresses. */
    if (request->place == LOOKUP_KALLSYMS)
        return (*fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC)) < 0 ? LOOKUP_ABSENT
                                                                        : LOOKUP_FOUND;
    if (request->place == LOOKUP_JIT_DUMP)
        return jit_sites_open_dump(lookups->capturer->jit_sites, (pid_t)request->subject, fd);
    if (request->place == LOOKUP_PERF_MAP)
        return jit_sites_open_map(lookups->capturer->jit_sites, (pid_t)request->subject,
                                  &result->process, path, fd);
    origin = origin ?: files_origin(lookups->capturer->files, (uint32_t)request->subject);
    struct debug_search search = {origin ? origin->path : NULL,
                                  {creator_open, lookups->capturer},
                                  origin ? origin->root : NULL,
                                  own_root(lookups)};
    return debug_search_find(&search, request, path, fd);
}

void lookup_reply(struct lookups *lookups, const struct message *message,
                  const struct file_origin *origin, int channel)
{
    const struct lookup_request *request = MESSAGE_BODY(message, struct lookup_request);
    if (!request || message->type != MESSAGE_LOOKUP)
        return;
    struct lookup_result result = {0};
    AUTO_FREE char *text = NULL;
    AUTO_CLOSE int fd = -1;
    if (request->place == LOOKUP_KERNEL_SYMBOL) {
        text = lookups->capturer->setup.backend == BACKEND_BPF
                   ? kernel_symbol_describe(&lookups->kernel, request->subject)
                   : NULL;
        result.status = text ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
    } else {
        result.status = find_file(lookups, origin, request, &result, &text, &fd);
    }
    channel_send_text(channel, MESSAGE_LOOKUP_RESULT, &result, sizeof(result), text, fd);
}

int lookup_answer(struct capturer *capturer)
{
    struct message message;
    int received = channel_receive(HELPER_FD_FILES, &message, false);
    if (received > 0) {
        close_fd(&message.fd);
        lookup_reply(capturer->lookups, &message, NULL, HELPER_FD_FILES);
    }
    return received;
}
