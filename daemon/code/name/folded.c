#include "daemon/code/name/folded.h"

#include "daemon/code/name/demangle.h"
#include "proto/base/table.h"

#include <ctype.h>
#include <sys/param.h>

#define NAMES_COMPARED_MAX 32

/* Names that C reserves, as in __libc_write, are how a library gives one function several. */
static bool is_reserved(const char *name)
{
    return name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])) &&
           !demangle_applies(name);
}

/* Weak names and versions are the other ways. A label says nothing of where a function ends. */
static bool stands_alone(const struct symbol *symbol)
{
    return !symbol->is_sizeless && !symbol->is_indirect && !strchr(symbol->name, '@') &&
           (!symbol->is_weak || demangle_applies(symbol->name));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Appends the different results of SPELL for NAMES, and returns whether there are several. */
static bool join(const char **names, size_t count, void (*spell)(const char *, struct buffer *),
                 struct buffer *out)
{
    CLEANUP(table_done) struct table seen = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < count && table_count(&seen) <= FOLDED_NAMES_SHOWN; i++) {
        bool is_new = false;
        buffer_clear(&text);
        spell(names[i], &text);
        table_insert(&seen, buffer_string(&text), text.length, 0, &is_new);
        if (is_new)
            buffer_printf(out, "%s%s", i > 0 ? " | " : "",
                          table_count(&seen) > FOLDED_NAMES_SHOWN ? "..." : buffer_string(&text));
    }
    return table_count(&seen) > 1;
}

bool folded_describe(const struct symbols *symbols, const struct symbol *symbol,
                     struct buffer *name, struct buffer *suffix)
{
    size_t n_aliases = 0;
    const struct symbol *aliases = symbols_aliases(symbols, symbol, &n_aliases);
    if (n_aliases == 0)
        return false;
    AUTO_FREE const char **names = xcalloc(n_aliases + 1, sizeof(*names));
    size_t count = 0;
    for (size_t i = 0; i <= n_aliases; i++) {
        const struct symbol *each = i < n_aliases ? &aliases[i] : symbol;
        if (is_reserved(each->name))
            return false;
        if (stands_alone(each) && each->end == symbol->end)
            names[count++] = each->name;
    }
    qsort(names, count, sizeof(*names), compare_names);
    count = MIN(count, NAMES_COMPARED_MAX);
    if (join(names, count, demangle_append, name) ||
        (count > 1 && !demangle_has_hash(names[0]) &&
         join(names, count, demangle_append_suffix, suffix)))
        return true;
    buffer_clear(name);
    buffer_clear(suffix);
    return false;
}

bool folded_is(const struct symbols *symbols, const struct symbol *symbol)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer suffix = {0};
    return folded_describe(symbols, symbol, &name, &suffix);
}
