#include "daemon/code/runtime/generated.h"

#include "daemon/arch/patterns.h"

bool generated_follows_call(struct remote *remote, uint64_t address)
{
    uint8_t bytes[ARCH_CALL_SIZE_MAX + 1];
    return remote_read(remote, address - ARCH_CALL_SIZE_MAX, bytes, sizeof(bytes)) &&
           arch_follows_call(bytes + ARCH_CALL_SIZE_MAX);
}

/* A leaf's code came with the sample. */
bool generated_was_replaced(struct remote *remote, const struct raw_capture *raw, uint64_t ip)
{
    uint8_t code[RAW_CODE_SIZE];
    uint64_t n_failures = remote->n_failures;
    if (ip != raw->registers[REGISTER_IP])
        return !generated_follows_call(remote, ip) && remote->n_failures == n_failures;
    return (raw->flags & CAPTURE_HAS_CODE) &&
           remote_read(remote, ip - raw->code_before, code, sizeof(code)) &&
           memcmp(code, raw->code, sizeof(code)) != 0;
}
