#include "daemon/code/runtime/hotspot/scopes.h"

#include "daemon/code/runtime/landmark.h"

#include <sys/param.h>

#define SCOPES_MAX 128

struct scope {
    uint64_t method;
    int32_t index;
};

/* The tables of a compiled method. */
struct debug_tables {
    const struct jvm *jvm;
    uint64_t code;
    uint64_t pcs;
    uint64_t pcs_end;
    uint64_t scopes;
    uint64_t metadata;
};

static struct debug_tables find_tables(const struct jvm *jvm, uint64_t blob, uint64_t code)
{
    bool is_split = jvm->version >= JVM_SPLIT_VERSION;
    uint64_t base = is_split ? jvm_pointer(jvm, blob, JVM_NMETHOD_IMMUTABLE) : blob;
    uint64_t scopes = jvm_address(jvm, blob, JVM_NMETHOD_SCOPES, base);
    return (struct debug_tables){
        .jvm = jvm,
        .code = code,
        .pcs = base + jvm_int(jvm, blob, JVM_NMETHOD_PCS),
        .pcs_end = is_split ? scopes : blob + jvm_int(jvm, blob, JVM_NMETHOD_PCS_END),
        .scopes = scopes,
        .metadata = (is_split ? jvm_pointer(jvm, blob, JVM_BLOB_MUTABLE) : blob) +
                    jvm_int(jvm, blob, JVM_NMETHOD_METADATA),
    };
}

/* Of the entry for exactly ADDRESS; 0 for none. */
static uint32_t scope_at(const void *user, uint64_t address)
{
    const struct debug_tables *tables = user;
    const struct jvm *jvm = tables->jvm;
    uint64_t size = MAX(jvm->fields[JVM_PC_BYTES], 1);
    int64_t offset = (int64_t)(address - tables->code);
    for (uint64_t low = 0, high = (uint32_t)(tables->pcs_end - tables->pcs) / size; low < high;) {
        uint64_t middle = (low + high) / 2;
        int32_t found = (int32_t)jvm_int(jvm, tables->pcs + middle * size, JVM_PC_OFFSET);
        if (found == offset)
            return jvm_int(jvm, tables->pcs + middle * size, JVM_PC_SCOPE);
        if (found < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Returns how many, innermost first; 0 if they do not end. */
static size_t read_scopes(const struct jvm *jvm, const struct debug_tables *tables, uint32_t offset,
                          struct scope scopes[SCOPES_MAX])
{
    size_t count = 0;
    for (; offset != 0 && count < SCOPES_MAX; count++) {
        uint64_t at = tables->scopes + offset;
        offset = jvm_read_compressed(jvm, &at);
        uint64_t slot = jvm_read_compressed(jvm, &at) - 1;
        uint32_t index = jvm_read_compressed(jvm, &at);
        /* The index is kept plus one, and is -1 on the way in. */
        scopes[count] =
            (struct scope){remote_word(jvm->remote, tables->metadata + slot * sizeof(uint64_t)),
                           (int32_t)MIN(MAX(index, 1) - 1, UINT16_MAX)};
    }
    return offset == 0 ? count : 0;
}

static const struct language_frame *describe_scopes(const struct jvm *jvm,
                                                    const struct scope *scopes, size_t count,
                                                    struct lexicon *lexicon)
{
    const struct language_frame *frame = NULL;
    struct java_method method;
    while (count-- > 0)
        if (!java_method_read(jvm, scopes[count].method, &method) || method.is_doubtful ||
            !(frame = java_method_describe(jvm, &method, scopes[count].index, frame, lexicon)))
            return NULL;
    return frame;
}

const struct language_frame *scopes_describe(const struct jvm *jvm, const struct blob *blob,
                                             uint64_t address, bool is_leaf,
                                             struct lexicon *lexicon)
{
    struct lexicon_key key = {jvm->serial + jvm_int(jvm, blob->start, JVM_NMETHOD_ID),
                              2 * address + is_leaf};
    const struct language_frame *known = lexicon_recall(lexicon, key);
    if (known)
        return known;
    struct scope scopes[SCOPES_MAX];
    uint64_t own = jvm_pointer(jvm, blob->start, JVM_NMETHOD_METHOD);
    uint64_t n_failures = jvm->remote->n_failures;
    struct debug_tables tables = find_tables(jvm, blob->start, blob->code);
    bool is_entering = is_leaf && address < blob->body;
    uint32_t first = is_entering ? 0 : scope_at(&tables, address);
    if (first == 0 && !is_entering)
        first = landmark_find(
            &(struct landmarks){jvm->remote, blob->code, blob->end, scope_at, &tables}, address);
    size_t count = read_scopes(jvm, &tables, first, scopes);
    if (jvm->remote->n_failures != n_failures)
        return NULL;
    if (count == 0 || scopes[count - 1].method != own) {
        scopes[0] = (struct scope){own, is_entering ? 0 : NO_BYTECODE};
        count = 1;
    }
    return lexicon_remember(lexicon, key, describe_scopes(jvm, scopes, count, lexicon));
}
