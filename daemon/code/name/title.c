#include "daemon/code/name/title.h"

#include "daemon/code/name/demangle.h"
#include "daemon/code/name/folded.h"
#include "proto/base/text.h"

static void append_verbatim(const char *text, struct buffer *out)
{
    shorten_append(out, text, strlen(text), NAME_BYTES_MAX);
}

static void append_placeholder(const struct module *module, uint64_t start, struct buffer *out)
{
    buffer_append_string(out, module->name);
    if (module->kind == MODULE_KERNEL || module->kind == MODULE_GAP)
        return;
    buffer_append_char(out, '+');
    buffer_append_hex(out, start);
}

/* A compiler numbers the symbol of a nested function, and some of those that it makes private. */
static bool is_numbered(const char *symbol, const char *name)
{
    const char *rest = name ? text_after(symbol, name) : NULL;
    return rest && rest[0] == '.' && rest[1 + strspn(rest + 1, "0123456789")] == '\0';
}

static void add_distinctions(struct title *title, struct file_names *file,
                             const struct function_name *function, const struct declared *declared)
{
    bool is_mangled = declared->name && demangle_applies(declared->name);
    if (declared->suffix)
        buffer_append_string(&title->suffix, declared->suffix);
    else
        demangle_append_suffix(is_mangled ? declared->name : function->name ?: "", &title->suffix);
    /* Two Rust functions of one name have different hashes, and their files' names mean nothing. */
    bool needs_file = !declared->name && function->symbol && !demangle_has_hash(function->name) &&
                      !text_after(function->name, "_R");
    append_verbatim(
        (needs_file ? file_names_private_to(file, function->symbol) : declared->defined_in) ?: "",
        &title->defined_in);
}

void title_init(struct title *title, const struct module *module, struct file_names *file,
                const struct function_name *function, const struct declared *declared)
{
    if (function->symbol &&
        folded_describe(&file->symbols, function->symbol, &title->name, &title->suffix))
        return;
    bool is_declared =
        !function->name || declared->is_spelled || is_numbered(function->name, declared->name);
    const char *name =
        is_declared && !(function->name && function->is_verbatim) ? declared->name : function->name;
    if (!name || name[0] == '\0') {
        append_placeholder(module, function->start, &title->name);
    } else if (function->is_verbatim) {
        append_verbatim(name, &title->name);
    } else {
        if (declared->is_spelled)
            append_verbatim(name, &title->name);
        else
            demangle_append(name, &title->name);
        buffer_append_string(&title->name, function->is_stub ? "@plt" : "");
        add_distinctions(title, file, function, declared);
    }
}

void title_done(struct title *title)
{
    buffer_done(&title->name);
    buffer_done(&title->suffix);
    buffer_done(&title->defined_in);
}

static bool path_ends_in(const char *path, size_t length, const char *tail, size_t tail_length)
{
    if (tail_length > length)
        return false;
    const char *start = path + length - tail_length;
    return memcmp(start, tail, tail_length) == 0 && (start == path || start[-1] == '/');
}

bool title_has_label(struct title *title, const char *label)
{
    const char *rest = text_after(label, buffer_string(&title->name));
    if (rest)
        rest = text_after(rest, buffer_string(&title->suffix)) ?: rest;
    const char *file = rest ? text_after(rest, " (") : NULL;
    if (!file || file[0] == '\0')
        return text_equal(rest, "");
    const char *path = buffer_string(&title->defined_in);
    size_t length = strlen(file) - 1;
    const char *line = strrchr(path, ':');
    return file[length] == ')' && (path_ends_in(path, strlen(path), file, length) ||
                                   (line && path_ends_in(path, line - path, file, length)));
}

void title_append_label(struct title *title, struct buffer *out)
{
    const char *file = basename(buffer_string(&title->defined_in));
    buffer_printf(out, "%s%s", buffer_string(&title->name), buffer_string(&title->suffix));
    if (file[0] != '\0')
        buffer_printf(out, " (%.*s)", (int)strcspn(file, ":"), file);
}
