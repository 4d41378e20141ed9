#include "daemon/code/unwind/trace.h"

#include "daemon/arch/effect.h"
#include "proto/base/memory.h"

#include <string.h>

#define INSTRUCTIONS_MAX 4096
#define BRANCHES_MAX 256
#define FRAME_BYTES_MAX (1 << 28)
/* Of functions, and of the stack at a call. */
#define ALIGNMENT 16

/* What a register held when the trace began, plus an offset. */
struct value {
    uint8_t base; /* REGISTER_SP, REGISTER_FP, or REGISTER_COUNT if the value is unknown */
    int32_t offset;
};

static const struct value unknown = {REGISTER_COUNT};

struct path {
    uint64_t ip;
    struct value sp;
    struct value fp;
    struct value pushed_fp; /* where the path put the first frame pointer */
    struct value loaded_from[RULE_SAVED_IP];
    /* The stack pointer at a call after which another function may begin: it need not return. */
    struct value doubtful_call;
    bool after_call;
};

struct trace {
    const struct code_view *code;
    int word;
    uint64_t goal; /* 0 to look for a return */
    size_t n_instructions;
    struct path branches[BRANCHES_MAX];
    size_t n_branches;
    bool saw_prologue;
};

static struct value plus(struct value value, int64_t amount)
{
    int64_t offset = value.offset + amount;
    return value.base == REGISTER_COUNT || llabs(offset) > FRAME_BYTES_MAX
               ? unknown
               : (struct value){value.base, (int32_t)offset};
}

static bool is_same(struct value value, uint8_t base, int32_t offset)
{
    return value.base == base && base != REGISTER_COUNT && value.offset == offset;
}

static struct value value_of(const struct path *path, uint8_t reg)
{
    return reg == REGISTER_SP ? path->sp : reg == REGISTER_FP ? path->fp : unknown;
}

static void assign(struct path *path, uint8_t reg, struct value value)
{
    if (reg == REGISTER_SP)
        path->sp = value;
    else if (reg == REGISTER_FP)
        path->fp = value;
}

static void load(struct path *path, uint8_t reg, struct value slot)
{
    bool restores = is_same(slot, path->pushed_fp.base, path->pushed_fp.offset);
    assign(path, reg, restores && reg == REGISTER_FP ? (struct value){REGISTER_FP} : unknown);
    /* Below the first stack pointer is only what the path itself has saved. */
    bool is_own = slot.base == REGISTER_SP && slot.offset < 0;
    for (size_t i = 0; i < RULE_SAVED_IP; i++)
        if (rule_saved_registers[i] == reg)
            path->loaded_from[i] = is_own ? unknown : slot;
}

static void pop(const struct trace *trace, struct path *path, uint8_t reg)
{
    struct value slot = path->sp;
    path->sp = plus(slot, trace->word);
    load(path, reg, slot);
}

static void add_branch(struct trace *trace, const struct path *path, uint64_t ip)
{
    ARRAY_FOREACH (branch, trace->branches, trace->n_branches)
        if (branch->ip == ip)
            return;
    if (trace->n_branches == BRANCHES_MAX)
        return;
    trace->branches[trace->n_branches] = *path;
    trace->branches[trace->n_branches++].ip = ip;
}

static void apply(struct trace *trace, struct path *path, const struct effect *effect)
{
    switch (effect->kind) {
    case EFFECT_PUSH:
        path->sp = plus(path->sp, -trace->word);
        if (effect->source == REGISTER_FP && is_same(path->fp, REGISTER_FP, 0))
            path->pushed_fp = path->sp;
        break;
    case EFFECT_POP:
        pop(trace, path, effect->target);
        break;
    case EFFECT_SET:
        assign(path, effect->target, plus(value_of(path, effect->source), effect->amount));
        trace->saw_prologue |= is_same(path->fp, REGISTER_SP, -trace->word) &&
                               is_same(path->pushed_fp, REGISTER_SP, -trace->word);
        break;
    case EFFECT_LOAD:
        load(path, effect->target, plus(value_of(path, effect->source), effect->amount));
        break;
    case EFFECT_CLOBBER:
        assign(path, effect->target, unknown);
        break;
    case EFFECT_LEAVE:
        path->sp = path->fp;
        pop(trace, path, REGISTER_FP);
        break;
    case EFFECT_JUMP:
    case EFFECT_BRANCH:
        add_branch(trace, path, path->ip + effect->amount);
        break;
    default:
        break;
    }
}

/* A path that ran on into the next function returns with the stack one word out of alignment. */
static bool is_sound_return(const struct trace *trace, const struct path *path)
{
    if (path->sp.base == REGISTER_COUNT || path->sp.offset < 0)
        return false;
    return path->doubtful_call.base != path->sp.base ||
           (path->sp.offset + trace->word - path->doubtful_call.offset) % ALIGNMENT == 0;
}

/* Follows PATH as far as its next jump, and returns whether it got to the goal. */
static bool follow(struct trace *trace, struct path *path)
{
    const struct code_view *code = trace->code;
    while (trace->n_instructions++ < INSTRUCTIONS_MAX) {
        uint64_t offset = path->ip - code->address;
        if (offset >= code->size || path->ip == trace->goal)
            return offset < code->size;
        struct effect effect = effect_of(code->bytes + offset, code->size - offset, code->is_32bit);
        if (path->after_call && path->ip % ALIGNMENT == 0)
            path->doubtful_call = path->sp;
        if (effect.kind != EFFECT_PADDING)
            path->after_call = effect.kind == EFFECT_CALL;
        path->ip += effect.length;
        apply(trace, path, &effect);
        if (effect.kind == EFFECT_RETURN || effect.kind == EFFECT_TAIL_CALL)
            return trace->goal == 0 && is_sound_return(trace, path);
        if (effect.kind == EFFECT_JUMP || effect.kind == EFFECT_STOP)
            return false;
    }
    return false;
}

static bool search(struct trace *trace, uint64_t ip, bool after_call, struct path *found)
{
    struct path first = {.sp = {REGISTER_SP},
                         .fp = {REGISTER_FP},
                         .pushed_fp = unknown,
                         .doubtful_call = unknown,
                         .after_call = after_call};
    for (size_t i = 0; i < RULE_SAVED_IP; i++)
        first.loaded_from[i] = unknown;
    add_branch(trace, &first, ip);
    for (size_t i = 0; i < trace->n_branches; i++) {
        *found = trace->branches[i];
        if (follow(trace, found))
            return true;
    }
    return false;
}

/* The branches are many, and are left as they are. */
static void trace_init(struct trace *trace, const struct code_view *code, uint64_t goal)
{
    trace->code = code;
    trace->word = code->is_32bit ? sizeof(uint32_t) : sizeof(uint64_t);
    trace->goal = goal;
    trace->n_instructions = 0;
    trace->n_branches = 0;
    trace->saw_prologue = false;
}

static void set_saved(struct rule *rule, size_t index, int64_t offset)
{
    if (offset < 0 && offset >= INT16_MIN)
        rule->saved_at[index] = (int16_t)offset;
}

bool trace_to_exit(const struct code_view *code, uint64_t ip, bool after_call, struct rule *rule)
{
    struct trace trace;
    trace_init(&trace, code, 0);
    struct path path = {0};
    bool returns = search(&trace, ip, after_call, &path);
    if (!returns && (after_call || !trace.saw_prologue))
        return false;

    *rule = (struct rule){.frame_register = REGISTER_SP, .frame_offset = trace.word};
    set_saved(rule, RULE_SAVED_IP, -trace.word);
    if (!returns)
        return true;
    rule->frame_register = path.sp.base;
    rule->frame_offset += path.sp.offset;
    for (size_t i = 0; i < RULE_SAVED_IP; i++)
        if (path.loaded_from[i].base == path.sp.base)
            set_saved(rule, i, path.loaded_from[i].offset - rule->frame_offset);
    return true;
}

bool trace_from_entry(const struct code_view *code, uint64_t entry, uint64_t ip, struct rule *rule)
{
    struct trace trace;
    trace_init(&trace, code, ip);
    struct path path = {0};
    if (!search(&trace, entry, false, &path))
        return false;
    bool by_sp = path.sp.base == REGISTER_SP;
    struct value frame = by_sp ? path.sp : path.fp;
    if (frame.base != REGISTER_SP || frame.offset > 0)
        return false;
    *rule = (struct rule){.frame_register = by_sp ? REGISTER_SP : REGISTER_FP,
                          .frame_offset = trace.word - frame.offset};
    set_saved(rule, RULE_SAVED_IP, -trace.word);
    if (path.pushed_fp.base == REGISTER_SP && !is_same(path.fp, REGISTER_FP, 0))
        set_saved(rule, RULE_SAVED_FP, path.pushed_fp.offset - trace.word);
    return true;
}
