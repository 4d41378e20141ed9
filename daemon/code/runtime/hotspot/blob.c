#include "daemon/code/runtime/hotspot/blob.h"

#include "proto/base/text.h"

#include <sys/param.h>

#define HEAPS_MAX 8
#define SEGMENT_FREE 0xff
#define SEGMENT_SHIFT_MAX 16
#define SEGMENT_HOPS_MAX 4096
#define FRAME_WORDS_MAX (1 << 20)

bool jvm_holds_code(const struct jvm *jvm, uint64_t address)
{
    return address >= jvm_pointer(jvm, 0, JVM_CODE_LOW) &&
           address < jvm_pointer(jvm, 0, JVM_CODE_HIGH);
}

/* A heap has a byte for each segment, which says how far to go back towards its block's first. */
static uint64_t find_block(const struct jvm *jvm, uint64_t heap, uint64_t address)
{
    uint64_t memory = heap + jvm->fields[JVM_HEAP_MEMORY];
    uint64_t low = jvm_pointer(jvm, memory, JVM_SPACE_LOW);
    uint32_t shift = jvm_int(jvm, heap, JVM_HEAP_SHIFT);
    if (address < low || address >= jvm_pointer(jvm, memory, JVM_SPACE_HIGH) ||
        shift > SEGMENT_SHIFT_MAX)
        return 0;
    uint64_t map = jvm_pointer(jvm, heap + jvm->fields[JVM_HEAP_MAP], JVM_SPACE_LOW);
    uint64_t segment = (address - low) >> shift;
    for (int i = 0; i < SEGMENT_HOPS_MAX; i++) {
        uint8_t hop = 0;
        if (!remote_read(jvm->remote, map + segment, &hop, sizeof(hop)) || hop == SEGMENT_FREE ||
            hop > segment)
            break;
        if (hop == 0)
            return low + (segment << shift);
        segment -= hop;
    }
    return 0;
}

static enum blob_kind kind_of(const char *name)
{
    if (text_equal(name, "nmethod") || text_equal(name, "native nmethod"))
        return BLOB_METHOD;
    if (text_equal(name, "Interpreter"))
        return BLOB_INTERPRETER;
    return strstr(name, "adapters") ? BLOB_ADAPTER : BLOB_STUB;
}

bool blob_find(const struct jvm *jvm, uint64_t address, struct blob *blob)
{
    uint64_t heaps = jvm_pointer(jvm, 0, JVM_CODE_HEAPS);
    uint64_t items = jvm_pointer(jvm, heaps, JVM_ARRAY_DATA);
    size_t count = MIN(jvm_int(jvm, heaps, JVM_ARRAY_LENGTH), HEAPS_MAX);
    uint64_t block = 0;
    for (size_t i = 0; i < count && block == 0; i++)
        block = find_block(jvm, remote_word(jvm->remote, items + i * sizeof(uint64_t)), address);
    if (block == 0 || !jvm_number(jvm, block, JVM_BLOCK_USED, 1))
        return false;

    uint64_t start = block + jvm->fields[JVM_BLOCK_BYTES];
    uint32_t n_words = jvm_int(jvm, start, JVM_BLOB_FRAME_SIZE);
    int16_t complete = (int16_t)jvm_number(jvm, start, JVM_BLOB_FRAME_COMPLETE, sizeof(complete));
    *blob =
        (struct blob){.start = start,
                      .code = jvm_address(jvm, start, JVM_BLOB_CODE, start),
                      .end = start + jvm_int(jvm, start, JVM_BLOB_SIZE),
                      .frame_bytes = n_words < FRAME_WORDS_MAX ? n_words * sizeof(uint64_t) : 0};
    blob->body = blob->code + MAX(complete, 0);
    if (!remote_read(jvm->remote, jvm_pointer(jvm, start, JVM_BLOB_NAME), blob->name,
                     BLOB_NAME_BYTES))
        return false;
    blob->kind = kind_of(blob->name);
    return start < blob->code && blob->code <= address && address < blob->end;
}

uint64_t blob_stubs(const struct jvm *jvm, const struct blob *blob)
{
    return blob->start + jvm_int(jvm, blob->start, JVM_NMETHOD_STUBS);
}

bool blob_is_deoptimised(const struct jvm *jvm, const struct blob *blob, uint64_t address,
                         uint64_t *offset)
{
    *offset = jvm_int(jvm, blob->start, JVM_NMETHOD_ORIGINAL_PC);
    return address == jvm_address(jvm, blob->start, JVM_NMETHOD_DEOPT, blob->start) ||
           address == jvm_address(jvm, blob->start, JVM_NMETHOD_DEOPT_HANDLE, blob->start);
}
