#include "daemon/worker/handoff/record.h"

#include <assert.h>
#include <sys/param.h>

/* The default of kernel.perf_event_max_stack: a kernel stack this long was probably cut. */
#define KERNEL_STACK_CAP 127

void record_reset(struct record *record, enum record_type type, uint64_t time)
{
    record->facts = (struct record_facts){.time = time, .type = type, .trigger = TRIGGER_COUNT};
    record->n_holes = 0;
    buffer_clear(&record->holes);
    buffer_clear(&record->text);
    json_open(&record->text, NULL, '{');
    json_put_string(&record->text, "type", record_type_names[type]);
    json_put_uint(&record->text, "time", time);
}

static void *add_hole(struct record *record, const char *key, enum hole_kind kind, size_t size)
{
    assert(record->n_holes < RECORD_HOLES_MAX && size % sizeof(uint64_t) == 0);
    json_put_key(&record->text, key);
    struct packed_hole *hole = (void *)buffer_reserve(&record->holes, sizeof(*hole) + size);
    *hole = (struct packed_hole){.offset = record->text.length, .size = size, .kind = kind};
    record->holes.length += sizeof(*hole) + size;
    record->n_holes++;
    buffer_append_string(&record->text, hole_placeholder(kind));
    return hole->contents;
}

static void clear_after_name(char name[THREAD_NAME_SIZE])
{
    size_t length = strnlen(name, THREAD_NAME_SIZE - 1);
    memset(name + length, 0, THREAD_NAME_SIZE - length);
}

void record_put_thread(struct record *record, const struct raw_thread *thread)
{
    struct raw_thread *copy = add_hole(record, NULL, HOLE_THREAD, sizeof(*copy));
    *copy = *thread;
    /* The whole structure is a key, so the bytes after a name must not vary. */
    clear_after_name(copy->comm);
    clear_after_name(copy->process);
}

static struct callchain *add_stack(struct record *record, const char *key, enum hole_kind kind,
                                   size_t n_locations, enum stack_end end, uint16_t flags)
{
    struct callchain *stack = add_hole(record, key, kind, callchain_size(n_locations));
    stack->flags = flags | (end != STACK_END_ROOT ? STACK_TRUNCATED : 0);
    stack->end = end;
    stack->n_locations = n_locations;
    stack->n_async = 0;
    return stack;
}

void record_put_stack(struct record *record, const char *key, enum hole_kind kind,
                      const struct callchain *stack, size_t depth, uint16_t flags)
{
    size_t n_frames = stack->n_locations - stack->n_async;
    size_t n_kept = MIN(n_frames, depth);
    size_t n_async = MIN(stack->n_async, depth);
    enum stack_end end = n_kept < n_frames ? STACK_END_DEPTH : stack->end;
    struct callchain *copy =
        add_stack(record, key, kind, n_kept + n_async, end, stack->flags | flags);
    copy->n_async = n_async;
    memcpy(copy->locations, stack->locations, n_kept * sizeof(struct location));
    memcpy(copy->locations + n_kept, stack->locations + n_frames,
           n_async * sizeof(struct location));
}

void record_put_kernel_stack(struct record *record, const __u64 *addresses, size_t n_addresses,
                             size_t depth, uint16_t flags)
{
    enum stack_end end = n_addresses >= KERNEL_STACK_CAP ? STACK_END_DEPTH : STACK_END_ROOT;
    if (n_addresses == 0)
        end = STACK_END_UNREADABLE;
    flags |= STACK_KERNEL | STACK_64BIT | (n_addresses > 0 ? STACK_VALID : 0);
    struct callchain *stack =
        add_stack(record, "kstack", HOLE_KERNEL_STACK, n_addresses, end, flags);
    ((struct packed_hole *)stack - 1)->depth = depth;
    for (size_t i = 0; i < n_addresses; i++)
        stack->locations[i] = (struct location){record->kernel, addresses[i] - (i > 0)};
}

void record_put_symbol(struct record *record, const char *key, enum hole_kind kind,
                       struct location location)
{
    *(struct location *)add_hole(record, key, kind, sizeof(location)) = location;
}

void record_pack(struct record *record, struct buffer *out)
{
    json_close(&record->text, '}');
    struct packed_record header = {
        .facts = record->facts,
        .n_holes = record->n_holes,
        .text_offset = sizeof(header) + record->holes.length,
        .text_length = record->text.length,
    };
    header.size = roundup(header.text_offset + header.text_length, sizeof(uint64_t));
    size_t start = out->length;
    buffer_reserve(out, header.size);
    buffer_append(out, &header, sizeof(header));
    buffer_append(out, record->holes.data, record->holes.length);
    buffer_append(out, record->text.data, record->text.length);
    out->length = start + header.size;
}
