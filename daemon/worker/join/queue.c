#include "daemon/worker/join/queue.h"

#include "daemon/code/elf/tables.h"
#include "proto/base/json/write.h"

#include <sys/param.h>

#define UTF8_TAIL_MAX 3

static const char *const reasons[QUEUE_STATUS_COUNT] = {
    [QUEUE_NONE] = "no_queue",
    [QUEUE_NULL_LABEL] = "null_label",
    [QUEUE_UNREADABLE_LABEL] = "unreadable_label",
    [QUEUE_UNREADABLE] = "unreadable_queue",
};

static bool is_constant(struct module *module, uint64_t address)
{
    if (module->kind != MODULE_FILE || module->rewritten)
        return false;
    const struct unwind_tables *tables = tables_of(module);
    ARRAY_FOREACH (load, tables->loads, tables->n_loads)
        if (address - load->p_vaddr < load->p_filesz)
            return !(load->p_flags & PF_W);
    return false;
}

static bool label_is_whole(const struct raw_queue *queue)
{
    return strnlen(queue->label, queue->label_length) < queue->label_length;
}

static void read_label_from_file(struct raw_queue *queue, const struct address_space *space)
{
    ARRAY_FOREACH (mapping, space->mappings, space->count) {
        uint64_t address = queue->label_address - mapping->bias;
        if (!is_constant(mapping->module, address))
            continue;
        while (queue->label_length <= RAW_QUEUE_LABEL_MAX && !label_is_whole(queue) &&
               tables_read(tables_of(mapping->module), address + queue->label_length,
                           &queue->label[queue->label_length], 1)) {
            queue->label_length++;
            queue->status = QUEUE_READ;
        }
        return;
    }
}

struct raw_queue queue_complete(const struct raw_queue *raw, const struct address_space *space)
{
    struct raw_queue queue = {.slot = raw->slot, .status = raw->status};
    if (raw->status == QUEUE_NONE || raw->status == QUEUE_UNREADABLE)
        return queue;
    queue.serial = raw->serial;
    queue.label_address = raw->label_address;
    if (raw->status == QUEUE_READ) {
        /* What follows the terminator is the target's own business. */
        queue.label_length = MIN(raw->label_length, strnlen(raw->label, raw->label_length) + 1);
        memcpy(queue.label, raw->label, queue.label_length);
    }
    if (raw->status != QUEUE_NULL_LABEL && !label_is_whole(&queue))
        read_label_from_file(&queue, space);
    return queue;
}

static void put_label(struct buffer *out, const struct raw_queue *queue)
{
    size_t length = strnlen(queue->label, RAW_QUEUE_LABEL_MAX);
    for (int i = 0; i < UTF8_TAIL_MAX && length > 0 && (queue->label[length] & 0xc0) == 0x80; i++)
        length--;
    json_put_text(out, "label", queue->label, length);
    if (!label_is_whole(queue))
        json_put_bool(out, "truncated", true);
}

void queue_put(struct buffer *out, const struct raw_queue *queue)
{
    json_open(out, "dispatch", '{');
    if (queue && queue->status != QUEUE_NONE && queue->status != QUEUE_UNREADABLE)
        json_put_uint(out, "serial", queue->serial);
    if (queue && queue->status == QUEUE_READ)
        put_label(out, queue);
    else
        json_put_string(out, "reason", queue ? reasons[queue->status] : "unreadable");
    json_close(out, '}');
}
