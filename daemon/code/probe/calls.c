#include "daemon/code/probe/calls.h"

#include "daemon/arch/patterns.h"
#include "proto/base/text.h"

static size_t add_safe_places(const struct call_probe *probe, const struct flow *flow,
                              const struct addresses *addresses, enum probe_role role)
{
    size_t count = 0;
    ARRAY_FOREACH (address, addresses->items, addresses->count) {
        /* After a call the address itself tells which call it was, so it may not be moved. */
        if (flow_safe_place(flow, *address) != *address)
            continue;
        probe->add_place(*address, role, probe->user);
        count++;
    }
    return count;
}

/* The bytes of a call may also lie inside another instruction, so its function is followed. */
static size_t add_comebacks_in(const struct call_probe *probe, uint64_t caller, uint64_t function)
{
    CLEANUP(flow_done) struct flow flow = {probe->file, function, .stays = true};
    if (flow_follow(&flow, caller, &(struct error){0}) < 0)
        return 0;
    return add_safe_places(probe, &flow, &flow.comebacks, ROLE_COMEBACK);
}

static size_t add_comebacks(const struct call_probe *probe, uint64_t function)
{
    size_t count = 0;
    uint64_t previous = 0;
    for (struct section section = {0}; section_next(probe->file->elf, &section);) {
        struct bytes code = section_bytes(probe->file->elf, &section);
        if (!(section.header.sh_flags & SHF_EXECINSTR))
            continue;
        for (size_t at = 0; at + ARCH_DIRECT_CALL_SIZE <= code.size; at++) {
            uint64_t address = section.header.sh_addr + at;
            if (arch_direct_call_target(code.data + at, address) != function)
                continue;
            uint64_t caller = flow_function_at(probe->file, address);
            if (caller != previous)
                count += add_comebacks_in(probe, caller, function);
            previous = caller;
        }
    }
    return count;
}

/* A jump table may be all that leads to a cold part. */
static int follow_function(const struct call_probe *probe, struct flow *flow, struct error *error)
{
    if (flow_follow(flow, flow->function, error) < 0)
        return error_code(error);
    const struct symbols *symbols = probe->file->symbols;
    ARRAY_FOREACH (symbol, symbols->items, probe->symbol ? symbols->count : 0) {
        const char *suffix = text_after(symbol->name, probe->symbol);
        if (suffix && text_after(suffix, ".cold") && flow_follow(flow, symbol->start, error) < 0)
            return error_code(error);
    }
    return 0;
}

static int add_ends(const struct call_probe *probe, const struct flow *flow, struct error *error)
{
    size_t count = add_safe_places(probe, flow, &flow->returns, ROLE_RETURN);
    if (!probe->wants_end || (!flow->escapes && count == flow->returns.count))
        return 0;
    if (count + add_comebacks(probe, flow->function) == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "it ends by jumping to code that is chosen as it runs, or is in another "
                         "file, and this file never calls it by name, so its return cannot be "
                         "seen without changing the program; add :start, or probe what it jumps "
                         "to");
    notes_add(probe->notes,
              "%.200s can end by jumping to code that is chosen as it runs, or is in another "
              "file; such a call has an end only if this file made it by name, and is "
              "otherwise counted as unfinished",
              probe->name);
    return 0;
}

int calls_find_places(const struct call_probe *probe, uint64_t address, struct error *error)
{
    CLEANUP(flow_done) struct flow flow = {probe->file, address};
    bool is_followed = follow_function(probe, &flow, error) == 0;
    if (!is_followed && probe->wants_end)
        return error_set(error, ERROR_UNSUPPORTED,
                         "its returns cannot be probed safely, because %s; add :start",
                         error->message);
    uint64_t entry = flow_is_safe(probe->file, address) ? address
                     : is_followed                      ? flow_safe_place(&flow, address)
                                                        : 0;
    if (entry == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "it begins with an instruction that the kernel cannot probe safely; "
                         "probe its caller, or use a breakpoint (watch:ADDRESS/1:x)");
    probe->add_place(entry, ROLE_CALL, probe->user);
    if (!is_followed || (!probe->wants_end && flow.restarts.count == 0))
        return 0;
    /* A loop, or Go once it has grown the stack, may go back to the first instruction. That is no
     * new call, and to know when the old one is over takes its ends. */
    if (!flow.escapes || probe->wants_end)
        add_safe_places(probe, &flow, &flow.restarts, ROLE_RESTART);
    return flow.escapes && !probe->wants_end ? 0 : add_ends(probe, &flow, error);
}

static void add_nothing(uint64_t address, enum probe_role role, void *user)
{
}

bool calls_show_code(const struct code_file *file, uint64_t address)
{
    return fde_index_find(file->functions, address) ||
           add_comebacks(&(struct call_probe){file, .add_place = add_nothing}, address) > 0;
}
