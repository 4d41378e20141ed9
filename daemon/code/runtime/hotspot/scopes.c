#include "daemon/code/runtime/hotspot/scopes.h"

#include "daemon/arch/effect.h"

#include <sys/param.h>

#define SCOPES_MAX 128
/* Instructions, in the search for a place that is described. */
#define FOLLOWED_MAX 1024
#define LOOP_INSTRUCTIONS_MAX 96

struct scope {
    uint64_t method;
    int32_t index;
};

/* The tables of a compiled method. */
struct debug_tables {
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
        .code = code,
        .pcs = base + jvm_int(jvm, blob, JVM_NMETHOD_PCS),
        .pcs_end = is_split ? scopes : blob + jvm_int(jvm, blob, JVM_NMETHOD_PCS_END),
        .scopes = scopes,
        .metadata = (is_split ? jvm_pointer(jvm, blob, JVM_BLOB_MUTABLE) : blob) +
                    jvm_int(jvm, blob, JVM_NMETHOD_METADATA),
    };
}

/* Of the entry for exactly ADDRESS; 0 for none. */
static uint32_t scope_at(const struct jvm *jvm, const struct debug_tables *tables, uint64_t address)
{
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

/* An instruction that can run after the first, and the first scope on the way there, or 0. */
struct reached {
    uint32_t offset;
    uint32_t scope;
};

struct search {
    const struct blob *blob;
    struct reached items[FOLLOWED_MAX];
    size_t count;
    bool is_in_bare_loop; /* the first instruction can run again with no scope between */
    uint32_t around;      /* the scope on the shortest way back to it that has one */
};

static void reach(struct search *search, uint64_t address, uint32_t scope)
{
    uint64_t offset = address - search->blob->code;
    if (offset == search->items[0].offset) {
        search->is_in_bare_loop |= scope == 0;
        search->around = search->around ?: scope;
        return;
    }
    ARRAY_FOREACH (known, search->items, search->count)
        if (known->offset == offset && !known->scope == !scope)
            return;
    if (search->count < FOLLOWED_MAX && offset < search->blob->end - search->blob->code)
        search->items[search->count++] = (struct reached){offset, scope};
}

/* Unless told otherwise, the compiler describes only calls and safepoints, and the next of those in
 * memory may be another method's. So this follows the code: around its loop if it is in a small
 * one, and else to the first that it can get to. */
static uint32_t scope_ahead(const struct jvm *jvm, const struct blob *blob,
                            const struct debug_tables *tables, uint64_t address)
{
    struct search search = {blob, {{address - blob->code}}, 1};
    uint32_t nearest = 0;
    for (size_t i = 0; i < search.count && search.around == 0; i++) {
        if (nearest != 0 && i >= LOOP_INSTRUCTIONS_MAX && !search.is_in_bare_loop)
            break;
        uint8_t bytes[ARCH_INSTRUCTION_SIZE_MAX];
        uint64_t at = blob->code + search.items[i].offset;
        size_t size = MIN(sizeof(bytes), blob->end - at);
        if (!remote_read(jvm->remote, at, bytes, size))
            break;
        struct effect effect = effect_of(bytes, size, false);
        uint64_t next = at + effect.length;
        uint32_t scope = search.items[i].scope ?: scope_at(jvm, tables, next);
        nearest = nearest ?: scope;
        if (effect.kind == EFFECT_JUMP || effect.kind == EFFECT_BRANCH)
            reach(&search, next + effect.amount, scope);
        if (effect.kind != EFFECT_JUMP && effect.kind != EFFECT_RETURN &&
            effect.kind != EFFECT_TAIL_CALL && effect.kind != EFFECT_STOP)
            reach(&search, next, scope);
    }
    return search.around ?: nearest;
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
        if (!java_method_read(jvm, scopes[count].method, &method) ||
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
    if (remote_is_in_flux(jvm->remote, blob->start + jvm->fields[JVM_NMETHOD_ID], sizeof(uint32_t)))
        return NULL;
    const struct language_frame *known = lexicon_recall(lexicon, key);
    if (known)
        return known;
    struct scope scopes[SCOPES_MAX];
    uint64_t own = jvm_pointer(jvm, blob->start, JVM_NMETHOD_METHOD);
    uint64_t n_failures = jvm->remote->n_failures;
    struct debug_tables tables = find_tables(jvm, blob->start, blob->code);
    bool is_entering = is_leaf && address < blob->body;
    uint32_t first = is_entering ? 0 : scope_at(jvm, &tables, address);
    if (first == 0 && !is_entering)
        first = scope_ahead(jvm, blob, &tables, address);
    size_t count = read_scopes(jvm, &tables, first, scopes);
    if (jvm->remote->n_failures != n_failures)
        return NULL;
    if (count == 0 || scopes[count - 1].method != own) {
        scopes[0] = (struct scope){own, is_entering ? 0 : NO_BYTECODE};
        count = 1;
    }
    return lexicon_remember(lexicon, key, describe_scopes(jvm, scopes, count, lexicon));
}
