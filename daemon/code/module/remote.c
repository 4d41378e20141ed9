#include "daemon/code/module/remote.h"

#include "daemon/host/budget.h"
#include "daemon/ipc/channel.h"

#include <poll.h>
#include <sys/param.h>

/* A line is read again unasked until this many refreshes have passed without its use. */
#define IDLE_REFRESHES_MAX 4
#define ADDRESS_MIN (64 * KIB)
#define ADDRESS_MAX (UINT64_C(1) << 57)

struct line {
    uint64_t read_at; /* 0 if it never could be */
    uint64_t tried_at;
    uint32_t used_in; /* the number of a refresh */
    uint8_t bytes[REMOTE_LINE_BYTES];
};

struct batch {
    struct line *lines[READ_RANGES_MAX];
    size_t count;
};

/* Without PATIENCE it only looks. */
static bool receive(struct remote *remote, struct message *answer, uint64_t patience)
{
    struct pollfd reader = {remote->reader, POLLIN};
    TEMP_FAILURE_RETRY(poll(&reader, 1, (int)(patience / MILLISECOND)));
    int received = channel_receive(remote->reader, answer, false);
    remote->is_overdue = received == 0;
    if (received < 0)
        close_fd(&remote->reader);
    return received > 0;
}

static bool ask(struct remote *remote, const struct read_range *ranges, size_t count,
                struct message *answer)
{
    if (remote->reader < 0 || (remote->is_overdue && !receive(remote, answer, 0)))
        return false;
    uint64_t start = clock_now();
    remote->waited -= MIN(remote->waited, (start - remote->waited_at) / 2);
    remote->waited_at = start;
    channel_send(remote->reader, MESSAGE_READ, ranges, count * sizeof(*ranges), -1);
    bool has_come = receive(remote, answer, REMOTE_PATIENCE - MIN(remote->waited, REMOTE_PATIENCE));
    remote->waited += clock_now() - start;
    if (remote->is_overdue)
        notes_add(remote->notes, "a process's memory was too slow to read, so some of its frames "
                                 "are \"[unknown]\" or missing; it may be swapped out");
    size_t size = count;
    ARRAY_FOREACH (range, ranges, count)
        size += range->size;
    return has_come && answer->size == size;
}

/* An address that has become unreadable keeps what it last held, as all do when the process ends.
 */
static void read_batch(struct remote *remote, struct batch *batch)
{
    struct read_range ranges[READ_RANGES_MAX];
    struct message answer;
    size_t count = batch->count;
    for (size_t i = 0; i < count; i++)
        ranges[i] =
            (struct read_range){*(const uint64_t *)table_key(batch->lines[i]), REMOTE_LINE_BYTES};
    uint64_t now = MAX(clock_now(), remote->time);
    bool has_answer = count > 0 && ask(remote, ranges, count, &answer);
    for (size_t i = 0; i < count; i++) {
        struct line *line = batch->lines[i];
        line->tried_at = now;
        if (!has_answer || !answer.data[count * REMOTE_LINE_BYTES + i])
            continue;
        memcpy(line->bytes, answer.data + i * REMOTE_LINE_BYTES, REMOTE_LINE_BYTES);
        line->read_at = now;
    }
    batch->count = 0;
}

static void refresh(struct remote *remote)
{
    struct batch batch = {.count = 0};
    remote->refreshed_at = MAX(clock_now(), remote->time);
    remote->n_refreshes++;
    TABLE_FOREACH (struct line, line, &remote->lines) {
        if (remote->n_refreshes - line->used_in <= IDLE_REFRESHES_MAX)
            batch.lines[batch.count++] = line;
        else if (line->tried_at + REMOTE_STALE_MAX < remote->time)
            table_remove(&remote->lines, line);
        if (batch.count == READ_RANGES_MAX)
            read_batch(remote, &batch);
    }
    read_batch(remote, &batch);
}

static const uint8_t *find_line(struct remote *remote, uint64_t address)
{
    if (remote->refreshed_at < remote->time)
        refresh(remote);
    struct line *line = TABLE_FIND(&remote->lines, address);
    if (!line && table_count(&remote->lines) * sizeof(*line) >=
                     budget_share(REMOTE_LINES_MAX * sizeof(*line)))
        table_done(&remote->lines);
    line = line ?: TABLE_INSERT(&remote->lines, address, struct line, NULL);
    line->used_in = remote->n_refreshes;
    if (line->tried_at == 0 || line->tried_at < remote->time)
        read_batch(remote, &(struct batch){{line}, 1});
    return line->read_at != 0 && line->read_at + REMOTE_STALE_MAX >= remote->time ? line->bytes
                                                                                  : NULL;
}

bool remote_read(struct remote *remote, uint64_t address, void *value, size_t size)
{
    bool may_exist = address >= ADDRESS_MIN && address < ADDRESS_MAX;
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % REMOTE_LINE_BYTES;
        size_t length = MIN(size - done, REMOTE_LINE_BYTES - offset);
        const uint8_t *bytes = may_exist ? find_line(remote, address + done - offset) : NULL;
        if (!bytes) {
            memset(value, 0, size);
            return false;
        }
        memcpy((char *)value + done, bytes + offset, length);
        done += length;
    }
    return true;
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
    uint64_t value = 0;
    remote_read(remote, address, &value, MIN(size, sizeof(value)));
    return value;
}

bool remote_append(struct remote *remote, uint64_t address, size_t size, struct buffer *out)
{
    struct message answer;
    for (size_t done = 0; done < size;) {
        struct read_range range = {address + done, MIN(size - done, READ_BYTES_MAX)};
        if (!ask(remote, &range, 1, &answer) || !answer.data[range.size])
            return false;
        buffer_append(out, answer.data, range.size);
        done += range.size;
    }
    return true;
}

void remote_done(struct remote *remote)
{
    close_fd(&remote->reader);
    table_done(&remote->lines);
}
