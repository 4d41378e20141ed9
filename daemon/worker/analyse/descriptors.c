#include "daemon/worker/analyse/descriptors.h"

#include <arpa/inet.h>
#include <sys/param.h>

struct slots {
    struct buffer json[DESCRIPTOR_STALL_SLOT + 1];
};

static void append_path(const struct raw_descriptor *raw, struct buffer *name)
{
    if (!(raw->flags & DESCRIPTOR_WHOLE))
        buffer_append_string(name, "...");
    for (size_t end = MIN(raw->length, sizeof(raw->names)); end > 0;) {
        const char *terminator = memrchr(raw->names, '\0', end - 1);
        size_t start = terminator ? (size_t)(terminator + 1 - raw->names) : 0;
        buffer_append_char(name, '/');
        buffer_append(name, raw->names + start, end - 1 - start);
        end = start;
    }
    if (name->length == 0)
        buffer_append_char(name, '/');
    if (raw->flags & DESCRIPTOR_DELETED)
        buffer_append_string(name, " (deleted)");
}

static void append_socket(const struct raw_descriptor *raw, struct buffer *name)
{
    char address[INET6_ADDRSTRLEN];
    int length = (int)MIN(raw->length, SOCKET_PATH_BYTES);
    const char *kind = raw->family == AF_UNIX         ? "unix"
                       : raw->family == AF_NETLINK    ? "netlink"
                       : raw->protocol == IPPROTO_TCP ? "tcp"
                       : raw->protocol == IPPROTO_UDP ? "udp"
                                                      : "socket";
    bool is_abstract = length > 0 && raw->names[0] == '\0';
    struct in6_addr wide;
    memcpy(&wide, raw->address, sizeof(wide));
    bool is_mapped = raw->family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&wide);
    int family = is_mapped ? AF_INET : raw->family;
    if (length > 0)
        buffer_printf(name, "unix:%s%.*s", is_abstract ? "@" : "", length - is_abstract,
                      raw->names + is_abstract);
    else if (raw->port != 0 && inet_ntop(family, is_mapped ? (void *)&wide.s6_addr32[3] : &wide,
                                         address, sizeof(address)))
        buffer_printf(name, family == AF_INET ? "%s:%s:%u" : "%s:[%s]:%u", kind, address,
                      raw->port);
    else
        buffer_printf(name, "%s:[%llu]", kind, raw->inode);
}

static void append_name(const struct raw_descriptor *raw, struct buffer *name)
{
    if (raw->kind == DESCRIPTOR_PATH)
        append_path(raw, name);
    else if (raw->kind == DESCRIPTOR_SOCKET)
        append_socket(raw, name);
    else if (raw->kind == DESCRIPTOR_PIPE)
        buffer_printf(name, "pipe:[%llu]", raw->inode);
    else
        buffer_printf(name, "anonymous:%.*s", (int)MIN(raw->length, DESCRIPTOR_NAME_BYTES),
                      raw->names);
}

static const char *role_of(const struct raw_descriptor *raw)
{
    if (raw->flags & DESCRIPTOR_LISTENING)
        return "listening";
    if (raw->flags & DESCRIPTOR_OUTGOING)
        return "outgoing";
    return raw->flags & DESCRIPTOR_INCOMING ? "incoming" : NULL;
}

static void keep(struct analysis *analysis, const struct raw_descriptor *raw)
{
    struct slots *slots =
        TABLE_INSERT(&analysis->descriptors, raw->header.thread.tid, struct slots, NULL);
    struct buffer *json = &slots->json[raw->slot];
    AUTO_BUFFER struct buffer name = {0};
    append_name(raw, &name);
    buffer_clear(json);
    json_open(json, NULL, '{');
    json_put_int(json, "fd", raw->number);
    json_put_text(json, "name", name.data, name.length);
    json_put_string(json, "role", role_of(raw));
    json_close(json, '}');
}

static void forget_thread(struct analysis *analysis, uint32_t tid)
{
    struct slots *slots = TABLE_FIND(&analysis->descriptors, tid);
    if (!slots)
        return;
    ARRAY_FOREACH (json, slots->json, ARRAY_LENGTH(slots->json))
        buffer_done(json);
    table_remove(&analysis->descriptors, slots);
}

void descriptors_put(const struct analysis *analysis, uint32_t tid, uint32_t slot,
                     struct buffer *out)
{
    /* Threads that the daemon's namespace cannot see all have the id 0. */
    const struct slots *slots = tid != 0 ? TABLE_FIND(&analysis->descriptors, tid) : NULL;
    if (slots && slots->json[slot].length > 0)
        json_put_raw(out, "descriptor", slots->json[slot].data, slots->json[slot].length);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    if (record->kind == RAW_DESCRIPTOR)
        keep(user, (const struct raw_descriptor *)record);
    else if (record->kind == RAW_THREAD_EXIT)
        forget_thread(user, record->thread.tid);
}

const struct analyser descriptors_analyser = {.on_record = on_record};
