#include "daemon/worker/name/entry.h"

#include "daemon/code/name/namer.h"

#include <sys/param.h>

/* A timer or a counter interrupts the kernel where it is, so its stack is all the target's. */
static uint32_t add_kernel_stack(const struct packed_hole *packed, enum trigger trigger,
                                 struct dictionary *dictionary)
{
    const struct callchain *stack = (const void *)packed->contents;
    bool interrupts = trigger == TRIGGER_TIMER || trigger == TRIGGER_COUNTER;
    size_t n_own = interrupts ? 0 : namer_count_own_frames(dictionary->namer, stack);
    size_t n_kept = MIN(stack->n_locations - n_own, packed->depth);
    if (n_kept == stack->n_locations)
        return dictionary_add_stack(dictionary, stack);

    AUTO_FREE struct callchain *trimmed = xmalloc(callchain_size(n_kept));
    *trimmed = *stack;
    trimmed->n_locations = n_kept;
    memcpy(trimmed->locations, stack->locations + n_own, n_kept * sizeof(struct location));
    if (n_own + n_kept < stack->n_locations) {
        trimmed->end = STACK_END_DEPTH;
        trimmed->flags |= STACK_TRUNCATED;
    }
    return dictionary_add_stack(dictionary, trimmed);
}

static struct entry_hole look_up(const struct packed_hole *packed, enum trigger trigger,
                                 struct dictionary *dictionary)
{
    struct entry_hole hole = {.offset = packed->offset, .kind = packed->kind};
    const void *contents = packed->contents;
    if (hole.kind == HOLE_THREAD) {
        hole.id = dictionary_add_thread(dictionary, contents);
    } else if (hole.kind == HOLE_SYMBOL || hole.kind == HOLE_SYMBOL_OFFSET) {
        AUTO_BUFFER struct buffer name = {0};
        namer_append_symbol(dictionary->namer, *(const struct location *)contents,
                            hole.kind == HOLE_SYMBOL_OFFSET, &name);
        hole.symbol = dictionary_add_string(dictionary, buffer_string(&name));
    } else if (hole.kind == HOLE_KERNEL_STACK && packed->depth > 0) {
        hole.id = add_kernel_stack(packed, trigger, dictionary);
    } else {
        hole.id = dictionary_add_stack(dictionary, contents);
    }
    return hole;
}

void entry_init(struct entry *entry, const struct packed_record *record,
                struct dictionary *dictionary)
{
    entry->facts = record->facts;
    entry->dictionary = dictionary;
    entry->text = (const char *)record + record->text_offset;
    entry->text_length = record->text_length;
    entry->n_holes = record->n_holes;
    const struct packed_hole *packed = (const struct packed_hole *)(record + 1);
    for (size_t i = 0; i < record->n_holes; i++) {
        entry->holes[i] = look_up(packed, record->facts.trigger, dictionary);
        packed = (const struct packed_hole *)(packed->contents + packed->size);
    }
}

/* The id in the first hole of KIND, or 0. */
static uint32_t id_in_hole(const struct entry *entry, enum hole_kind kind)
{
    for (size_t i = 0; i < entry->n_holes; i++)
        if (entry->holes[i].kind == kind)
            return entry->holes[i].id;
    return 0;
}

void entry_count(const struct entry *entry, struct tally *tally)
{
    tally->captures += entry->facts.captures;
    tally->samples += entry->facts.type == RECORD_SAMPLE;
    tally->events += entry->facts.type == RECORD_EVENT;
    tally->stalls += entry->facts.type == RECORD_STALL;
    if (entry->facts.type == RECORD_LOST)
        tally->lost += entry->facts.weight;
    if (entry->facts.type == RECORD_NOTE)
        tally->unfinished += entry->facts.weight;
    uint32_t stack = entry->facts.type == RECORD_SAMPLE ? id_in_hole(entry, HOLE_USER_STACK) : 0;
    if (stack == 0)
        return;
    const struct stream_stack *found = entry->dictionary->stacks.items[stack].stack;
    tally->ends[found->end]++;
    tally->inferred += (found->flags & STACK_INFERRED) != 0;
}

/* The thread whose hole is inside the member KEY, or null. */
static const struct stream_thread *thread_in(const struct entry *entry, const char *key)
{
    struct span member = span_member((struct span){entry->text, entry->text_length}, key);
    ARRAY_FOREACH (hole, entry->holes, member.text ? entry->n_holes : 0)
        if (hole->kind == HOLE_THREAD &&
            (size_t)(entry->text + hole->offset - member.text) < member.length)
            return entry->dictionary->threads[hole->id];
    return NULL;
}

struct stream_record entry_as_record(const struct entry *entry)
{
    const struct dictionary *dictionary = entry->dictionary;
    struct stream_record record = {
        .type = entry->facts.type,
        .json = {entry->text, entry->text_length},
        .time = entry->facts.time,
        .thread = dictionary->threads[id_in_hole(entry, HOLE_THREAD)],
        .ustack = dictionary->stacks.items[id_in_hole(entry, HOLE_USER_STACK)].stack,
        .kstack = dictionary->stacks.items[id_in_hole(entry, HOLE_KERNEL_STACK)].stack,
        .weight = entry->facts.weight,
        .trigger = entry->facts.trigger,
        .lacks_details = entry->facts.lacks_details,
    };
    record.whole_ustack = record.ustack;
    if (record.type == RECORD_STALL) {
        record.waker.thread = thread_in(entry, "waker");
        record.waker.ustack = dictionary->stacks.items[id_in_hole(entry, HOLE_OTHER_STACK)].stack;
        record.hog.thread = thread_in(entry, "hog");
    }
    return record;
}
