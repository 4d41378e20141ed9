#include "daemon/reader/serve.h"

#include "daemon/host/identity.h"
#include "daemon/ipc/channel.h"

#include <string.h>

/* Returns the size of the answer, or 0. */
static size_t read_ranges(int memory, const struct message *request, char *answer)
{
    const struct read_range *ranges = (const struct read_range *)request->data;
    size_t count = request->size / sizeof(*ranges);
    char were_read[READ_RANGES_MAX];
    size_t size = 0;
    if (request->type != MESSAGE_READ || count > READ_RANGES_MAX)
        return 0;
    for (size_t i = 0; i < count; size += ranges[i++].size) {
        if (ranges[i].size > READ_BYTES_MAX - size)
            return 0;
        were_read[i] = pread(memory, answer + size, ranges[i].size, (off_t)ranges[i].address) ==
                       (ssize_t)ranges[i].size;
    }
    memcpy(answer + size, were_read, count);
    return size + count;
}

void reader_serve(int worker, int memory, int proc)
{
    struct message request;
    AUTO_FREE char *answer = xcalloc(1, READ_BYTES_MAX + READ_RANGES_MAX);
    while (channel_receive(worker, &request, true) > 0) {
        close_fd(&request.fd);
        size_t size = read_ranges(memory, &request, answer);
        /* MEMORY stays readable whatever the process does. So access is checked after each read,
         * which also covers what the process took in while the read was under way. */
        if (size == 0 || (proc >= 0 && !identity_passes_ptrace_check(proc)) ||
            channel_send(worker, MESSAGE_READ, answer, size, -1) < 0)
            return;
    }
}
