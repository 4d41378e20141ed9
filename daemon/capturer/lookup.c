#include "daemon/capturer/lookup.h"

#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/files/jit.h"
#include "daemon/capturer/files/open.h"
#include "daemon/capturer/kernel/symbol.h"
#include "daemon/host/proc.h"
#include "daemon/ipc/lookup.h"

static int open_in(const void *root, const char *path)
{
    return creator_open(root, path);
}

static const struct root *own_root(void)
{
    static const struct root *root;
    if (!root) {
        AUTO_CLOSE int proc = proc_open(getpid());
        root = root_of_process(proc);
    }
    return root;
}

static enum lookup_status find_file(const struct lookup_request *request,
                                    struct lookup_result *result, char **path, int *fd)
{
    if (request->place == LOOKUP_PERF_MAP)
        return jit_sites_open_map((pid_t)request->subject, &result->process, path, fd);
    const struct file_origin *origin = files_origin((uint32_t)request->subject);
    struct debug_search search = {origin ? origin->path : NULL, open_in,
                                  origin ? origin->root : NULL, own_root()};
    return lookup_debug_file(&search, request, path, fd);
}

void lookup_answer(const struct message *message)
{
    const struct lookup_request *request = MESSAGE_BODY(message, struct lookup_request);
    if (!request || message->type != MESSAGE_LOOKUP)
        return;
    struct lookup_result result = {.serial = request->serial};
    AUTO_FREE char *text = NULL;
    AUTO_CLOSE int fd = -1;
    if (request->place == LOOKUP_KERNEL_SYMBOL) {
        text = kernel_symbol_describe(request->subject);
        result.status = text ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
    } else {
        result.status = find_file(request, &result, &text, &fd);
    }
    channel_send_text(HELPER_FD_FILES, MESSAGE_LOOKUP_RESULT, &result, sizeof(result), text, fd);
}
