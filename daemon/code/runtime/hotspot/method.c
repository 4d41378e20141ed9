#include "daemon/code/runtime/hotspot/method.h"

#include "daemon/code/runtime/characters.h"
#include "daemon/code/runtime/hotspot/age.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HAS_LINES 0x1
/* In a table of lines, this is followed by two whole numbers. Any other byte holds both. */
#define LONG_STEP 0xff
#define LINE_STEP_BITS 3
/* A symbol starts with a count of its users, and then a random number. */
#define SYMBOL_HASH 2

static uint64_t symbol_at(const struct jvm *jvm, uint64_t pool, uint64_t index)
{
    return remote_word(jvm->remote, pool + jvm->fields[JVM_POOL_BYTES] + index * sizeof(uint64_t));
}

bool java_method_read(const struct jvm *jvm, uint64_t address, struct java_method *method)
{
    uint64_t constant = jvm_pointer(jvm, address, JVM_METHOD_CONST);
    uint64_t pool = jvm_pointer(jvm, constant, JVM_CONST_POOL);
    uint64_t holder = jvm_pointer(jvm, pool, JVM_POOL_HOLDER);
    /* A class that was redefined has another pool than its old methods. */
    if (holder == 0 ||
        jvm_pointer(jvm, jvm_pointer(jvm, holder, JVM_CLASS_POOL), JVM_POOL_HOLDER) != holder)
        return false;
    *method = (struct java_method){
        .constant = constant,
        .pool = pool,
        .name = symbol_at(jvm, pool, jvm_number(jvm, constant, JVM_CONST_NAME, sizeof(uint16_t))),
        .class_name = jvm_pointer(jvm, holder, JVM_CLASS_NAME),
        .code = constant + jvm->fields[JVM_CONST_BYTES],
        .code_size = jvm_number(jvm, constant, JVM_CONST_CODE_SIZE, sizeof(uint16_t)),
    };
    const uint64_t traits[] = {
        jvm->serial,
        address,
        constant,
        method->name,
        method->class_name,
        method->code_size,
        remote_number(jvm->remote, method->name + SYMBOL_HASH, sizeof(uint32_t)),
        remote_number(jvm->remote, method->class_name + SYMBOL_HASH, sizeof(uint32_t))};
    method->identity = XXH3_64bits(traits, sizeof(traits));
    method->is_doubtful =
        jvm_may_be_newer(jvm, holder + jvm->fields[JVM_CLASS_NAME], sizeof(holder)) ||
        jvm_may_be_newer(jvm, method->class_name + SYMBOL_HASH, sizeof(uint32_t));
    return true;
}

static bool append_symbol(const struct jvm *jvm, uint64_t symbol, struct buffer *out)
{
    size_t length = jvm_number(jvm, symbol, JVM_SYMBOL_LENGTH, sizeof(uint16_t));
    if (length == 0 || length > RUNTIME_NAME_MAX)
        return false;
    char *text = buffer_reserve(out, length);
    if (!remote_read(jvm->remote, symbol + jvm->fields[JVM_SYMBOL_BODY], text, length) ||
        memchr(text, '\0', length))
        return false;
    out->length += length;
    return true;
}

static int32_t read_signed(const struct jvm *jvm, uint64_t *address)
{
    uint32_t value = jvm_read_compressed(jvm, address);
    return (int32_t)(value >> 1 ^ -(value & 1));
}

/* The table follows the bytecode, and need not be in its order. */
static uint32_t find_line(const struct jvm *jvm, const struct java_method *method, int32_t index)
{
    if (index < 0 || !(jvm_number(jvm, method->constant, JVM_CONST_FLAGS, 1) & HAS_LINES))
        return 0;
    uint64_t n_words = jvm_int(jvm, method->constant, JVM_CONST_WORDS);
    uint64_t end = method->constant + MIN(n_words, UINT16_MAX) * sizeof(uint64_t);
    int64_t start = 0;
    int64_t line = 0;
    int64_t best_start = -1;
    int64_t best_line = 0;
    for (uint64_t at = method->code + method->code_size; at < end;) {
        uint8_t step = 0;
        if (!remote_read(jvm->remote, at++, &step, sizeof(step)))
            return 0;
        if (step == 0)
            break;
        start += step == LONG_STEP ? read_signed(jvm, &at) : step >> LINE_STEP_BITS;
        line += step == LONG_STEP ? read_signed(jvm, &at) : step % (1 << LINE_STEP_BITS);
        if (start <= index && start > best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line > 0 && best_line <= UINT16_MAX ? best_line : 0;
}

/* Returns what follows the type at TEXT. A class is named without its package. */
static const char *append_type(const char *text, struct buffer *out)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    size_t n_dimensions = strspn(text, "[");
    text += n_dimensions;
    const char *end = text + (*text == 'L' ? strcspn(text, ";") : 0);
    const char *letter = *text ? strchr(letters, *text) : NULL;
    if (letter) {
        buffer_append_string(out, names[letter - letters]);
    } else if (end > text) {
        const char *name = (const char *)memrchr(text, '/', end - text) ?: text;
        buffer_append(out, name + 1, end - name - 1);
    }
    while (n_dimensions-- > 0)
        buffer_append_string(out, "[]");
    return end + (*end != '\0');
}

/* "(I[Ljava/lang/String;)V" becomes "(int, String[])". */
static void append_parameters(const char *signature, struct buffer *out)
{
    buffer_append_char(out, '(');
    for (const char *at = signature + 1; *at != ')' && *at != '\0';) {
        buffer_append_string(out, at > signature + 1 ? ", " : "");
        at = append_type(at, out);
    }
    buffer_append_char(out, ')');
}

/* The file is given under its package's folder, as in a tree of sources. */
static void append_file(const struct jvm *jvm, const struct java_method *method,
                        const char *class_name, struct buffer *out)
{
    uint64_t index = jvm_number(jvm, method->pool, JVM_POOL_SOURCE, sizeof(uint16_t));
    buffer_append(out, class_name, basename(class_name) - class_name);
    if (index == 0 || !append_symbol(jvm, symbol_at(jvm, method->pool, index), out))
        buffer_clear(out);
}

const struct language_frame *java_method_describe(const struct jvm *jvm,
                                                  const struct java_method *method, int32_t index,
                                                  const struct language_frame *inlined_into,
                                                  struct lexicon *lexicon)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer signature = {0};
    AUTO_BUFFER struct buffer suffix = {0};
    AUTO_BUFFER struct buffer file = {0};
    uint64_t types = jvm_number(jvm, method->constant, JVM_CONST_SIGNATURE, sizeof(uint16_t));
    if (!append_symbol(jvm, method->class_name, &name) ||
        !append_symbol(jvm, symbol_at(jvm, method->pool, types), &signature) ||
        signature.data[0] != '(')
        return NULL;
    /* A hidden class, such as a lambda's, has its address in its name, which differs in each run.
     */
    const char *address = strstr(buffer_string(&name), "+0x");
    name.length = address ? (size_t)(address - name.data) : name.length;
    append_file(jvm, method, buffer_string(&name), &file);
    for (char *slash = name.data; (slash = strchr(slash, '/'));)
        *slash = '.';
    buffer_append_char(&name, '.');
    if (!append_symbol(jvm, method->name, &name))
        return NULL;
    append_parameters(buffer_string(&signature), &suffix);
    return lexicon_add(lexicon, &(struct language_frame){.function = buffer_string(&name),
                                                         .suffix = buffer_string(&suffix),
                                                         .file = buffer_string(&file),
                                                         .line = find_line(jvm, method, index),
                                                         .inlined_into = inlined_into});
}
