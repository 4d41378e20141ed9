#include "daemon/code/unwind/plain.h"

#include "daemon/code/unwind/rules.h"

/* Another CPU wrote the copy, and each frame's place depends on the one before. So the lines that a
 * frame some way ahead will want are asked for early. */
#define PREFETCH_DISTANCE 1536
#define PREFETCH_LINES 3

struct position {
    uint64_t ip, sp, fp;
    /* Where the other registers were last saved, or 0. They are read only at the end. */
    uint64_t saved[RULE_SAVED_COUNT];
};

static inline uint64_t word_in(const struct raw_segment *segment, uint64_t offset)
{
    uint64_t word;
    memcpy(&word, segment->bytes + offset, sizeof(word));
    return word;
}

/* Returns false, having changed nothing, unless all that it needs is in SEGMENT. */
static inline bool step_within(const struct raw_segment *segment, const struct rule *rule,
                               struct position *at)
{
    if (rule->kind != RULE_SIMPLE ||
        (rule->frame_register != REGISTER_SP && rule->frame_register != REGISTER_FP))
        return false;
    uint64_t caller_sp =
        (rule->frame_register == REGISTER_SP ? at->sp : at->fp) + rule->frame_offset;
    uint64_t ip_offset = caller_sp - segment->address + rule->saved_at[RULE_SAVED_IP];
    uint64_t fp_offset = caller_sp - segment->address + rule->saved_at[RULE_SAVED_FP];
    uint64_t last = segment->length - sizeof(uint64_t);
    if (caller_sp <= at->sp || ip_offset > last || fp_offset > last)
        return false;
    for (size_t line = 0; line < PREFETCH_LINES; line++)
        __builtin_prefetch(segment->bytes + ip_offset + PREFETCH_DISTANCE + line * ARCH_CACHE_LINE);
    at->ip = word_in(segment, ip_offset);
    at->sp = caller_sp;
    if (rule->saved_at[RULE_SAVED_FP] != 0)
        at->fp = word_in(segment, fp_offset) & ~ASYNC_FRAME_BIT;
#pragma GCC unroll 16
    for (size_t i = RULE_SAVED_FP + 1; i < RULE_SAVED_IP; i++)
        at->saved[i] = rule->saved_at[i] != 0 ? caller_sp + rule->saved_at[i] : at->saved[i];
    return true;
}

static void move_cursor(struct cursor *cursor, const struct position *at)
{
    cursor->registers[REGISTER_IP] = at->ip;
    cursor->registers[REGISTER_SP] = at->sp;
    cursor->registers[REGISTER_FP] = at->fp;
#pragma GCC unroll 16
    for (size_t i = RULE_SAVED_FP + 1; i < RULE_SAVED_IP; i++)
        if (at->saved[i] != 0)
            cursor_read(cursor, at->saved[i], &cursor->registers[rule_saved_registers[i]]);
}

void plain_walk(struct walk *walk, struct cursor *cursor)
{
    const struct raw_segment *segment = cursor->segment;
    if (!segment || cursor->interrupted || cursor->inferred ||
        cursor->word_size != sizeof(uint64_t))
        return;
    struct position at = {cursor->registers[REGISTER_IP], cursor->registers[REGISTER_SP],
                          cursor->registers[REGISTER_FP]};
    const struct mapping *mapping = NULL;
    size_t count = walk->chain->n_locations;
    for (; count < USER_DEPTH_MAX; count++) {
        uint64_t address = at.ip - 1;
        if (!mapping || address < mapping->start || address >= mapping->end)
            mapping = space_find(cursor->space, address);
        if (!mapping)
            break;
        struct location location = {mapping->module, address - mapping->bias};
        struct frame_place place = {at.sp, at.fp, location};
        const struct rule *rule = rule_recall(cursor->rules, location);
        if (!rule || !step_within(segment, rule, &at))
            break;
        walk->places[count] = place;
        walk->chain->locations[count] = location;
    }
    walk->chain->n_locations = count;
    move_cursor(cursor, &at);
}
