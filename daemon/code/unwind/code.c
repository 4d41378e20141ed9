#include "daemon/code/unwind/code.h"

#include "daemon/arch/effect.h"
#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/trace.h"
#include "proto/base/memory.h"

#include <string.h>

#define CALL_DIRECT 0xe8
#define CALL_DIRECT_SIZE 5
#define CALL_INDIRECT 0xff
#define CALL_INDIRECT_SIZE_MAX 7
#define PUSH_FP 0x55
#define RESTORER_SIZE_MAX 9
#define ENTRY_CODE_MAX 128
#define FUNCTION_ALIGNMENT 16

/* This runs for each frame that has no table, so it does without the decoder. */
static size_t indirect_call_size(const uint8_t *bytes)
{
    unsigned mode = bytes[1] >> 6;
    unsigned operation = bytes[1] >> 3 & 7;
    unsigned base = bytes[1] & 7;
    if (bytes[0] != CALL_INDIRECT || operation != 2)
        return 0;
    bool has_index = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_index ? bytes[2] & 7U : base) == 5;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool code_follows_call(struct module *module, uint64_t address)
{
    uint8_t bytes[CALL_INDIRECT_SIZE_MAX + 1];
    if (!tables_read(module, address - CALL_INDIRECT_SIZE_MAX, bytes, sizeof(bytes)))
        return false;
    const uint8_t *end = bytes + CALL_INDIRECT_SIZE_MAX;
    for (size_t size = 2; size <= CALL_INDIRECT_SIZE_MAX; size++)
        if (indirect_call_size(end - size) == size)
            return true;
    return end[-CALL_DIRECT_SIZE] == CALL_DIRECT;
}

uint64_t code_called_before(struct module *module, uint64_t address)
{
    uint8_t bytes[CALL_DIRECT_SIZE];
    int32_t distance = 0;
    if (!tables_read(module, address - sizeof(bytes), bytes, sizeof(bytes)) ||
        bytes[0] != CALL_DIRECT)
        return 0;
    memcpy(&distance, bytes + 1, sizeof(distance));
    return address + distance;
}

/* Each loads the number of sigreturn or rt_sigreturn, and makes the syscall. */
int code_find_signal_context(struct module *module, uint64_t address)
{
    static const struct {
        bool is_32bit;
        uint8_t size;
        uint8_t bytes[RESTORER_SIZE_MAX];
        int registers_at;
    } restorers[] = {
        {false, 9, {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, ARCH_UCONTEXT_REGISTERS},
        {false, 7, {0xb8, 15, 0, 0, 0, 0x0f, 0x05}, ARCH_UCONTEXT_REGISTERS},
        {true, 8, {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}, ARCH_SIGNAL_REGISTERS_32},
        {true, 7, {0xb8, 173, 0, 0, 0, 0xcd, 0x80}, ARCH_RT_SIGNAL_REGISTERS_32},
    };
    uint8_t bytes[RESTORER_SIZE_MAX];
    if (!tables_read(module, address, bytes, sizeof(bytes)))
        return 0;
    ARRAY_FOREACH (restorer, restorers, ARRAY_LENGTH(restorers))
        if (restorer->is_32bit == tables_of(module)->is_32bit &&
            memcmp(bytes, restorer->bytes, restorer->size) == 0)
            return restorer->registers_at;
    return 0;
}

/* It runs straight on from the entry point, through calls, until another function may begin. */
bool code_is_entry(struct module *module, uint64_t address)
{
    const struct unwind_tables *tables = tables_of(module);
    if (tables->entry == 0 || address - tables->entry >= ENTRY_CODE_MAX)
        return false;
    for (uint64_t at = tables->entry;;) {
        size_t size = 0;
        const uint8_t *bytes = tables_bytes(module, at, &size);
        struct effect effect = effect_of(bytes, size, tables->is_32bit);
        at += effect.length;
        if (at > address)
            return true;
        if (effect.kind == EFFECT_PADDING || effect.kind > EFFECT_CALL ||
            (effect.kind == EFFECT_CALL && at % FUNCTION_ALIGNMENT == 0))
            return false;
    }
}

static bool view_segment(struct module *module, uint64_t ip, struct code_view *code)
{
    const struct unwind_tables *tables = tables_of(module);
    ARRAY_FOREACH (load, tables->loads, tables->n_loads) {
        if (ip - load->p_vaddr >= load->p_filesz)
            continue;
        *code = (struct code_view){.address = load->p_vaddr, .is_32bit = tables->is_32bit};
        code->bytes = tables_bytes(module, load->p_vaddr, &code->size);
        return code->bytes != NULL;
    }
    return false;
}

static bool is_setting_frame_pointer(const uint8_t *bytes, size_t size)
{
    return size >= 4 && bytes[0] == PUSH_FP &&
           (memcmp(bytes + 1, "\x48\x89\xe5", 3) == 0 || memcmp(bytes + 1, "\x48\x8b\xec", 3) == 0);
}

static bool find_exit(const struct code_view *code, uint64_t ip, bool after_call, struct rule *rule)
{
    if (trace_to_exit(code, ip, after_call, rule))
        return true;
    uint64_t before = ip - 1 - code->address;
    if (before >= code->size ||
        !is_setting_frame_pointer(code->bytes + before, code->size - before))
        return false;
    return trace_from_entry(code, ip - 1, ip, rule);
}

bool code_find_exit(struct module *module, uint64_t ip, bool after_call, struct rule *rule)
{
    struct code_view code;
    return view_segment(module, ip, &code) && find_exit(&code, ip, after_call, rule);
}

bool code_find_way_in(struct module *module, uint64_t entry, uint64_t ip, struct rule *rule)
{
    struct code_view code;
    return view_segment(module, ip, &code) && trace_from_entry(&code, entry, ip, rule);
}

bool code_find_exit_in_capture(const struct raw_capture *capture, struct rule *rule)
{
    uint64_t ip = capture->registers[REGISTER_IP];
    struct code_view code = {capture->code, sizeof(capture->code), ip - capture->code_before,
                             capture->flags & CAPTURE_32BIT};
    return (capture->flags & CAPTURE_HAS_CODE) && find_exit(&code, ip, false, rule);
}
