#include "daemon/code/module/remote.h"

#include "daemon/host/budget.h"
#include "daemon/ipc/channel.h"

#include <poll.h>
#include <sys/param.h>

#define ADDRESS_MIN (64 * KIB)
#define ADDRESS_MAX (UINT64_C(1) << 57)
/* With its entry in the table. */
#define LINE_COST (sizeof(struct line) + 80)
#define LINES_PER_CHECK 1024

/* A bit for each two bytes of a line. */
typedef unsigned __int128 line_mask;

struct line {
    uint64_t address;
    uint64_t read_at; /* 0 if it never could be */
    uint64_t answered_at;
    uint64_t tried_at;
    uint64_t watched_since; /* any change after this has shown in "changed" */
    line_mask used;         /* on trust; it is among the doubted if there is any */
    line_mask changed;      /* between the last two reads, if they were close together */
    uint8_t bytes[REMOTE_LINE_BYTES];
} __attribute__((packed, aligned(8)));

static line_mask mask_of(size_t offset, size_t length)
{
    size_t last = MIN(offset + length, REMOTE_LINE_BYTES) - 1;
    return (((line_mask)2 << last / 2) - 1) >> offset / 2 << offset / 2;
}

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

static bool serves(const struct remote *remote, const struct line *line)
{
    return line->read_at != 0 && line->read_at + REMOTE_STALE_MAX >= remote->time;
}

/* They were read at some moment from ASKED_AT to ANSWERED_AT. */
static void take_bytes(struct remote *remote, struct line *line, const uint8_t *bytes,
                       uint64_t asked_at, uint64_t answered_at)
{
    line_mask changed = 0;
    if (line->read_at != 0 && memcmp(line->bytes, bytes, REMOTE_LINE_BYTES) != 0)
        for (size_t i = 0; i < REMOTE_LINE_BYTES; i++)
            changed |= (line_mask)(line->bytes[i] != bytes[i]) << i / 2;
    remote->was_mistaken |= (changed & line->used) != 0;
    /* The last read may have come after this sample too, though it was asked for before. */
    if (line->answered_at >= remote->time)
        changed |= line->changed;
    line->changed = serves(remote, line) ? changed : 0;
    if (line->read_at == 0 || changed != line->changed)
        line->watched_since = answered_at;
    memcpy(line->bytes, bytes, REMOTE_LINE_BYTES);
    line->read_at = asked_at;
    line->answered_at = answered_at;
}

/* An address that has become unreadable keeps what it last held, as all do when the process ends.
 */
static void read_doubted(struct remote *remote)
{
    struct read_range ranges[READ_RANGES_MAX];
    struct message answer;
    size_t count = remote->n_doubted;
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct read_range){remote->doubted[i]->address, REMOTE_LINE_BYTES};
    uint64_t now = MAX(clock_now(), remote->time);
    bool has_answer = ask(remote, ranges, count, &answer);
    uint64_t answered_at = MAX(clock_now(), now);
    for (size_t i = 0; i < count; i++) {
        struct line *line = remote->doubted[i];
        if (has_answer && answer.data[count * REMOTE_LINE_BYTES + i])
            take_bytes(remote, line, (const uint8_t *)answer.data + i * REMOTE_LINE_BYTES, now,
                       answered_at);
        else
            remote->was_mistaken |= line->used != 0 && !serves(remote, line);
        line->tried_at = now;
        line->used = 0;
    }
    remote->n_doubted = 0;
}

static size_t lines_max(void)
{
    return budget_share(REMOTE_BYTES_MAX) / LINE_COST;
}

void remote_begin(struct remote *remote, uint64_t time)
{
    remote->time = time;
    remote->trusts_old_lines = true;
    size_t count = table_count(&remote->lines);
    if (count < remote->n_lines_checked + LINES_PER_CHECK)
        return;
    if (count >= lines_max() || !budget_has_room(0)) {
        table_done(&remote->lines);
        memset(remote->recent, 0, sizeof(remote->recent));
    }
    remote->n_lines_checked = table_count(&remote->lines);
}

bool remote_is_right_so_far(struct remote *remote)
{
    if (remote->n_doubted > 0)
        read_doubted(remote);
    return !remote->was_mistaken;
}

bool remote_confirm(struct remote *remote)
{
    bool was_right = remote_is_right_so_far(remote);
    remote->was_mistaken = remote->trusts_old_lines = false;
    return was_right;
}

/* The one that holds ADDRESS. Null at the limit for one sample. */
static struct line *find_line(struct remote *remote, uint64_t address)
{
    address -= address % REMOTE_LINE_BYTES;
    struct line **recent = &remote->recent[address / REMOTE_LINE_BYTES % REMOTE_RECENT_LINES];
    if (*recent && (*recent)->address == address)
        return *recent;
    *recent = TABLE_FIND(&remote->lines, address);
    if (*recent || table_count(&remote->lines) >= 2 * lines_max() + LINES_PER_CHECK)
        return *recent;
    *recent = TABLE_INSERT(&remote->lines, address, struct line, NULL);
    (*recent)->address = address;
    return *recent;
}

static void doubt(struct remote *remote, struct line *line)
{
    if (line->used == 0)
        remote->doubted[remote->n_doubted++] = line;
}

static const uint8_t *use_line(struct remote *remote, uint64_t address, line_mask mask)
{
    struct line *line = find_line(remote, address);
    if (!line)
        return NULL;
    if (line->tried_at != 0 && line->tried_at >= remote->time)
        return serves(remote, line) ? line->bytes : NULL;
    doubt(remote, line);
    if (remote->trusts_old_lines && line->read_at != 0 && remote->n_doubted < READ_RANGES_MAX) {
        line->used |= mask;
        return line->bytes;
    }
    read_doubted(remote);
    return serves(remote, line) ? line->bytes : NULL;
}

bool remote_read(struct remote *remote, uint64_t address, void *value, size_t size)
{
    bool may_exist = address >= ADDRESS_MIN && address < ADDRESS_MAX;
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % REMOTE_LINE_BYTES;
        size_t length = MIN(size - done, REMOTE_LINE_BYTES - offset);
        const uint8_t *bytes =
            may_exist ? use_line(remote, address + done, mask_of(offset, length)) : NULL;
        if (!bytes) {
            memset(value, 0, size);
            remote->n_failures++;
            return false;
        }
        memcpy((char *)value + done, bytes + offset, length);
        done += length;
    }
    return true;
}

bool remote_is_in_flux(struct remote *remote, uint64_t address, size_t size)
{
    const struct line *line = find_line(remote, address);
    return line && line->read_at >= remote->time &&
           (line->changed & mask_of(address % REMOTE_LINE_BYTES, size));
}

uint64_t remote_watched_since(struct remote *remote, uint64_t address)
{
    const struct line *line = find_line(remote, address);
    return line ? line->watched_since : 0;
}

bool remote_refresh(struct remote *remote, uint64_t address, uint64_t time)
{
    struct line *line = find_line(remote, address);
    if (line && line->tried_at <= time) {
        doubt(remote, line);
        read_doubted(remote);
    }
    return line && line->read_at > time;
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
