#include "daemon/code/runtime/hotspot/structs.h"

#include "proto/base/text.h"

#include <errno.h>

#define ENTRIES_MAX 4096
#define NAME_BYTES 40
/* From this version on, no byte of a compressed number is 0. */
#define NO_ZERO_BYTES_VERSION 20
#define COMPRESSED_BYTES_MAX 5
#define COMPRESSED_HIGH_BYTES 64

struct member_entry {
    uint64_t type_name;
    uint64_t name;
    uint64_t its_type;
    uint32_t is_static;
    uint64_t offset;
    uint64_t address;
};

struct type_entry {
    uint64_t name;
    uint64_t superclass;
    uint32_t traits[3];
    uint64_t size;
};

enum era {
    ALWAYS,
    BEFORE_SPLIT,
    SINCE_SPLIT,
};

static const struct wanted {
    enum jvm_field field;
    const char *type;
    const char *member; /* null for the type's size */
    enum era era;
} wanted_fields[] = {
    {JVM_CODE_HEAPS, "CodeCache", "_heaps"},
    {JVM_CODE_LOW, "CodeCache", "_low_bound"},
    {JVM_CODE_HIGH, "CodeCache", "_high_bound"},
    {JVM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"},
    {JVM_COLLECTOR, "Universe", "_collectedHeap"},
    {JVM_COLLECTOR_COUNT, "CollectedHeap", "_total_collections"},
    {JVM_ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {JVM_ARRAY_DATA, "GrowableArray<int>", "_data"},
    {JVM_HEAP_MEMORY, "CodeHeap", "_memory"},
    {JVM_HEAP_MAP, "CodeHeap", "_segmap"},
    {JVM_HEAP_SHIFT, "CodeHeap", "_log2_segment_size"},
    {JVM_SPACE_LOW, "VirtualSpace", "_low"},
    {JVM_SPACE_HIGH, "VirtualSpace", "_high"},
    {JVM_BLOCK_BYTES, "HeapBlock", NULL},
    {JVM_BLOCK_USED, "HeapBlock::Header", "_used"},
    {JVM_BLOB_NAME, "CodeBlob", "_name"},
    {JVM_BLOB_SIZE, "CodeBlob", "_size"},
    {JVM_BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"},
    {JVM_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {JVM_NMETHOD_ID, "nmethod", "_compile_id"},
    {JVM_NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"},
    {JVM_NMETHOD_STUBS, "nmethod", "_stub_offset"},
    {JVM_NMETHOD_PCS, "nmethod", "_scopes_pcs_offset"},
    {JVM_PC_BYTES, "PcDesc", NULL},
    {JVM_PC_OFFSET, "PcDesc", "_pc_offset"},
    {JVM_PC_SCOPE, "PcDesc", "_scope_decode_offset"},
    {JVM_METHOD_CONST, "Method", "_constMethod"},
    {JVM_CONST_BYTES, "ConstMethod", NULL},
    {JVM_CONST_POOL, "ConstMethod", "_constants"},
    {JVM_CONST_WORDS, "ConstMethod", "_constMethod_size"},
    {JVM_CONST_CODE_SIZE, "ConstMethod", "_code_size"},
    {JVM_CONST_NAME, "ConstMethod", "_name_index"},
    {JVM_CONST_SIGNATURE, "ConstMethod", "_signature_index"},
    {JVM_POOL_BYTES, "ConstantPool", NULL},
    {JVM_POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {JVM_POOL_SOURCE, "ConstantPool", "_source_file_name_index"},
    {JVM_CLASS_POOL, "InstanceKlass", "_constants"},
    {JVM_CLASS_NAME, "Klass", "_name"},
    {JVM_SYMBOL_LENGTH, "Symbol", "_length"},
    {JVM_SYMBOL_BODY, "Symbol", "_body"},
    {JVM_CONST_FLAGS, "ConstMethod", "_flags"},
    {JVM_CONST_FLAGS, "ConstMethod", "_flags._flags"},
    {JVM_NMETHOD_METHOD, "CompiledMethod", "_method", BEFORE_SPLIT},
    {JVM_BLOB_CODE, "CodeBlob", "_code_begin", BEFORE_SPLIT},
    {JVM_NMETHOD_DEOPT, "CompiledMethod", "_deopt_handler_begin", BEFORE_SPLIT},
    {JVM_NMETHOD_DEOPT_HANDLE, "CompiledMethod", "_deopt_mh_handler_begin", BEFORE_SPLIT},
    {JVM_NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin", BEFORE_SPLIT},
    {JVM_NMETHOD_METADATA, "nmethod", "_metadata_offset", BEFORE_SPLIT},
    {JVM_NMETHOD_PCS_END, "nmethod", "_dependencies_offset", BEFORE_SPLIT},
    {JVM_NMETHOD_METHOD, "nmethod", "_method", SINCE_SPLIT},
    {JVM_BLOB_CODE, "CodeBlob", "_code_offset", SINCE_SPLIT},
    {JVM_NMETHOD_DEOPT, "nmethod", "_deopt_handler_offset", SINCE_SPLIT},
    {JVM_NMETHOD_DEOPT_HANDLE, "nmethod", "_deopt_mh_handler_offset", SINCE_SPLIT},
    {JVM_NMETHOD_SCOPES, "nmethod", "_scopes_data_offset", SINCE_SPLIT},
    {JVM_NMETHOD_METADATA, "CodeBlob", "_relocation_size", SINCE_SPLIT},
    {JVM_NMETHOD_IMMUTABLE, "nmethod", "_immutable_data", SINCE_SPLIT},
    {JVM_BLOB_MUTABLE, "CodeBlob", "_mutable_data", SINCE_SPLIT},
};

static bool applies(const struct jvm *jvm, const struct wanted *wanted)
{
    return wanted->era != (jvm->version < JVM_SPLIT_VERSION ? SINCE_SPLIT : BEFORE_SPLIT);
}

/* With no MEMBER it is an entry for a type. Returns false if a name cannot be read. */
static bool take_entry(struct jvm *jvm, uint64_t type, uint64_t member, uint64_t value, bool *found)
{
    char type_name[NAME_BYTES + 1] = "";
    char name[NAME_BYTES + 1] = "";
    if (!remote_read(jvm->remote, type, type_name, NAME_BYTES))
        return false;
    ARRAY_FOREACH (wanted, wanted_fields, ARRAY_LENGTH(wanted_fields)) {
        if (!applies(jvm, wanted) || !wanted->member != !member ||
            !text_equal(wanted->type, type_name))
            continue;
        if (member && !remote_read(jvm->remote, member, name, NAME_BYTES))
            return false;
        if (member && !text_equal(wanted->member, name))
            continue;
        jvm->fields[wanted->field] = value;
        found[wanted->field] = true;
    }
    return true;
}

static bool read_members(struct jvm *jvm, uint64_t table, bool *found)
{
    struct member_entry entry;
    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        if (!remote_read(jvm->remote, table + i * sizeof(entry), &entry, sizeof(entry)))
            return false;
        if (entry.type_name == 0)
            break;
        if (!take_entry(jvm, entry.type_name, entry.name,
                        entry.is_static ? entry.address : entry.offset, found))
            return false;
    }
    return true;
}

static bool read_types(struct jvm *jvm, uint64_t table, bool *found)
{
    struct type_entry entry;
    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        if (!remote_read(jvm->remote, table + i * sizeof(entry), &entry, sizeof(entry)))
            return false;
        if (entry.name == 0)
            break;
        if (!take_entry(jvm, entry.name, 0, entry.size, found))
            return false;
    }
    return true;
}

int jvm_read_fields(struct jvm *jvm, struct jvm_tables tables)
{
    bool found[JVM_FIELD_COUNT] = {0};
    if (!read_members(jvm, remote_word(jvm->remote, tables.members), found) ||
        !read_types(jvm, remote_word(jvm->remote, tables.types), found))
        return -EIO;
    ARRAY_FOREACH (wanted, wanted_fields, ARRAY_LENGTH(wanted_fields))
        if (applies(jvm, wanted) && !found[wanted->field])
            return -ENOENT;
    return 0;
}

/* A byte among the highest values says that another follows, which counts 64 times as much. */
uint32_t jvm_read_compressed(const struct jvm *jvm, uint64_t *address)
{
    uint32_t excluded = jvm->version >= NO_ZERO_BYTES_VERSION;
    uint32_t value = 0;
    for (int i = 0; i < COMPRESSED_BYTES_MAX; i++) {
        uint32_t byte = remote_number(jvm->remote, (*address)++, 1);
        value += (byte - excluded) << 6 * i;
        if (byte <= UINT8_MAX - COMPRESSED_HIGH_BYTES)
            break;
    }
    return value;
}
