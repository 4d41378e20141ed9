#include "daemon/code/runtime/hotspot/caller.h"

#include "daemon/code/runtime/generated.h"
#include "daemon/code/unwind/step.h"
#include "daemon/code/unwind/trace.h"

#include <sys/param.h>

#define WORD sizeof(uint64_t)
/* How far above the stack pointer a caller's can be, while arguments are being moved. */
#define TRANSIT_BYTES_MAX (16 * KIB)
/* How much code is read on each side of a leaf, to follow it. */
#define TRACED_BYTES KIB
#define PUSHED_WORDS_MAX 2
#define SEARCH_WORDS_MAX 128

/* The interpreter pushes its return addresses itself. */
static bool is_return_address(const struct jvm *jvm, uint64_t address)
{
    struct blob blob;
    uint64_t offset = 0;
    return blob_find(jvm, address, &blob) &&
           (blob.kind == BLOB_INTERPRETER ||
            (blob.kind == BLOB_METHOD && blob_is_deoptimised(jvm, &blob, address, &offset)) ||
            generated_follows_call(jvm->remote, address));
}

static bool move_to(const struct jvm *jvm, struct cursor *cursor, uint64_t ip, uint64_t sp)
{
    if (sp - cursor->registers[REGISTER_SP] > TRANSIT_BYTES_MAX || !is_return_address(jvm, ip))
        return false;
    cursor->registers[REGISTER_IP] = ip;
    cursor->registers[REGISTER_SP] = sp;
    return true;
}

static uint64_t word_at(struct cursor *cursor, uint64_t address)
{
    uint64_t word = 0;
    cursor_read(cursor, address, &word);
    return word;
}

static bool is_call_in_jvm(const struct mapping *mapping, uint64_t address)
{
    return module_runs(mapping->module, LANGUAGE_JAVA) &&
           code_follows_call(tables_of(mapping->module), address - mapping->bias);
}

/* Unless the rule IS_CERTAIN, it has to lead to a call. */
static bool follow_rule(const struct jvm *jvm, struct cursor *cursor, const struct rule *rule,
                        bool is_certain)
{
    struct cursor caller = *cursor;
    if (step_by_rule(&caller, rule) != STEP_DONE)
        return false;
    uint64_t ip = caller.registers[REGISTER_IP];
    const struct mapping *mapping = space_find(cursor->space, ip);
    if (!mapping || !(is_certain || is_return_address(jvm, ip) || is_call_in_jvm(mapping, ip)))
        return false;
    *cursor = caller;
    return true;
}

/* The return address ends a frame of SIZE, and the frame pointer is SAVED_AT bytes from that end.
 */
static struct rule frame_rule(uint8_t base, uint64_t size, int saved_at)
{
    struct rule rule = {RULE_SIMPLE, base, .frame_offset = (int32_t)size};
    rule.saved_at[RULE_SAVED_IP] = -(int16_t)WORD;
    rule.saved_at[RULE_SAVED_FP] = (int16_t)saved_at;
    return rule;
}

static bool follow_size(const struct jvm *jvm, struct cursor *cursor, uint64_t size)
{
    struct rule rule = frame_rule(REGISTER_SP, size, size > WORD ? -2 * (int)WORD : 0);
    return size > 0 && follow_rule(jvm, cursor, &rule, !cursor->interrupted);
}

/* N_WORDS lead from the frame pointer up to the return address, and include both. */
static bool follow_pointer(const struct jvm *jvm, struct cursor *cursor, int n_words,
                           bool is_certain)
{
    struct rule rule = frame_rule(REGISTER_FP, n_words * WORD, -n_words * (int)WORD);
    return follow_rule(jvm, cursor, &rule, is_certain);
}

bool java_step_in_transit(const struct jvm *jvm, struct cursor *cursor)
{
    uint64_t *registers = cursor->registers;
    uint64_t sp = registers[REGISTER_SP];
    uint64_t fp = registers[REGISTER_FP];
    uint64_t coming_from = registers[REGISTER_JAVA_BYTECODE];
    uint64_t going_to = registers[REGISTER_JAVA_METHOD];
    if (fp >= sp && fp < coming_from &&
        move_to(jvm, cursor, word_at(cursor, fp + WORD), coming_from))
        return cursor_read(cursor, fp, &registers[REGISTER_FP]);
    return move_to(jvm, cursor, word_at(cursor, sp), coming_from) ||
           move_to(jvm, cursor, registers[REGISTER_JAVA_RETURN], coming_from) ||
           move_to(jvm, cursor, word_at(cursor, sp), going_to) ||
           move_to(jvm, cursor, coming_from, going_to);
}

/* Arguments lie between its return address and its caller's part of the stack. */
static bool step_interpreted(const struct jvm *jvm, struct cursor *cursor)
{
    uint64_t fp = cursor->registers[REGISTER_FP];
    uint64_t sp = word_at(cursor, fp + INTERPRETED_CALLER_SP);
    if (sp <= fp || !follow_pointer(jvm, cursor, 2, true))
        return false;
    cursor->registers[REGISTER_SP] = sp;
    return true;
}

static bool step_by_code(const struct jvm *jvm, const struct blob *blob, struct cursor *cursor)
{
    uint8_t bytes[2 * TRACED_BYTES];
    uint64_t ip = cursor->registers[REGISTER_IP];
    uint64_t start = MAX(blob->code, ip - TRACED_BYTES);
    struct code_view code = {bytes, MIN(blob->end, ip + TRACED_BYTES) - start, start};
    struct rule rule;
    return remote_read(jvm->remote, start, bytes, code.size) &&
           (blob->kind == BLOB_METHOD ? trace_from_entry(&code, start, ip, &rule)
                                      : trace_to_exit(&code, ip, false, &rule)) &&
           follow_rule(jvm, cursor, &rule, false);
}

static bool step_compiled_leaf(const struct jvm *jvm, const struct blob *blob,
                               struct cursor *cursor)
{
    uint64_t ip = cursor->registers[REGISTER_IP];
    struct rule rule;
    if (ip < blob->body)
        return step_by_code(jvm, blob, cursor) || follow_size(jvm, cursor, WORD) ||
               follow_size(jvm, cursor, blob->frame_bytes);
    if (ip == cursor->capture->raw->registers[REGISTER_IP] &&
        code_find_exit_in_capture(cursor->capture->raw, &rule) &&
        follow_rule(jvm, cursor, &rule, false))
        return true;
    /* Some intrinsics, such as the comparison of strings, push a register or two for a while. */
    for (size_t i = 0; i <= PUSHED_WORDS_MAX && ip < blob_stubs(jvm, blob); i++)
        if (follow_size(jvm, cursor, blob->frame_bytes + i * WORD))
            return true;
    return follow_size(jvm, cursor, WORD);
}

static bool step_stub(const struct jvm *jvm, const struct blob *blob, struct cursor *cursor)
{
    /* An adapter keeps its first stack pointer at hand while it calls the JVM. */
    uint64_t kept = cursor->registers[REGISTER_JAVA_BYTECODE];
    if (blob->kind == BLOB_ADAPTER && move_to(jvm, cursor, word_at(cursor, kept), kept + WORD))
        return true;
    if (cursor->interrupted && (step_by_code(jvm, blob, cursor) || follow_size(jvm, cursor, WORD)))
        return true;
    if (follow_size(jvm, cursor, blob->frame_bytes))
        return true;
    /* The JVM's own code calls Java through one stub. */
    uint64_t ip = cursor->registers[REGISTER_IP];
    if (ip == jvm_pointer(jvm, 0, JVM_CALL_STUB_RETURN))
        return follow_pointer(jvm, cursor, 2, true);
    /* The barrier at a method's entry has a word of its own below the return address. */
    return (cursor->interrupted || generated_follows_call(jvm->remote, ip)) &&
           (follow_pointer(jvm, cursor, 2, false) || follow_pointer(jvm, cursor, 3, false));
}

bool java_step(const struct jvm *jvm, const struct blob *blob, struct cursor *cursor)
{
    if (blob->kind == BLOB_INTERPRETER)
        return step_interpreted(jvm, cursor);
    if (blob->kind != BLOB_METHOD)
        return step_stub(jvm, blob, cursor);
    return cursor->interrupted ? step_compiled_leaf(jvm, blob, cursor)
                               : follow_size(jvm, cursor, blob->frame_bytes);
}

bool java_step_by_search(const struct jvm *jvm, struct cursor *cursor)
{
    uint64_t slot = cursor->registers[REGISTER_SP];
    if (cursor->interrupted || generated_follows_call(jvm->remote, cursor->registers[REGISTER_IP]))
        return false;
    for (int i = 0; i < SEARCH_WORDS_MAX; i++, slot += WORD)
        if (move_to(jvm, cursor, word_at(cursor, slot), slot + WORD))
            return cursor_read(cursor, slot - WORD, &cursor->registers[REGISTER_FP]);
    return false;
}
