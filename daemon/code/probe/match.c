#include "daemon/code/probe/match.h"

#include "daemon/code/elf/plt.h"
#include "daemon/code/name/demangle.h"
#include "daemon/code/name/folded.h"
#include "daemon/code/name/title.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <ctype.h>

#define INLINED_SEARCH_TIME (5 * SECOND)
#define STUB_SIZE_MIN 8

/* Counts the aliases too. Null past the last. */
static const struct symbol *symbol_at(const struct matches *matches, size_t index)
{
    const struct symbols *symbols = &matches->file->symbols;
    if (index < symbols->count)
        return &symbols->items[index];
    return index - symbols->count < symbols->n_aliases ? &symbols->aliases[index - symbols->count]
                                                       : NULL;
}

static bool is_letter(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* The last word of NAME outside brackets. A mangled name has it too, which saves demangling most.
 */
static char *last_word(const char *name)
{
    const char *word = name;
    size_t word_length = 0;
    int depth = 0;
    for (size_t length; *name != '\0'; name += length ?: 1) {
        for (length = 0; is_letter(name[length]);)
            length++;
        if (length == strlen("operator") && text_after(name, "operator"))
            break;
        depth += (strchr("(<[{", *name) != NULL) - (strchr(")>]}", *name) != NULL);
        bool is_qualifier = name > word && name[-1] == ' ';
        if (length > 0 && depth == 0 && !isdigit((unsigned char)*name) && !is_qualifier) {
            word = name;
            word_length = length;
        }
    }
    return xstrndup(word, word_length);
}

static void add(struct matches *matches, struct match match, struct title *title)
{
    bool created = false;
    uint64_t key[] = {match.address, match.kind == MATCH_INLINED};
    struct match *slot = TABLE_INSERT(&matches->found, key, struct match, &created);
    if (!created)
        return;
    *slot = match;
    matches->counts[match.kind]++;
    if (!title)
        return;
    AUTO_BUFFER struct buffer label = {0};
    title_append_label(title, &label);
    table_intern(&matches->labels, label.data, label.length);
}

static void add_symbol(struct matches *matches, const struct symbol *symbol, struct title *title)
{
    const char *copy = symbol->name + demangle_base_length(symbol->name);
    enum match_kind kind = symbol->is_indirect  ? MATCH_RESOLVER
                           : symbol->is_untyped ? MATCH_UNTYPED
                                                : MATCH_WHOLE;
    if (title && (strstr(copy, ".cold") || strstr(copy, ".__part")))
        return;
    if (title && strstr(copy, ".part"))
        kind = MATCH_PART;
    else if (title &&
             (strstr(copy, ".constprop") || strstr(copy, ".isra") || strstr(copy, ".specialized")))
        kind = MATCH_CLONE;
    matches->is_folded |= folded_is(&matches->file->symbols,
                                    symbols_find(&matches->file->symbols, symbol->start) ?: symbol);
    add(matches, (struct match){symbol->start, kind, symbol->name}, title);
}

/* Whether it is worth reading the debug information for SYMBOL. */
static bool may_match(const struct matches *matches, const char *symbol)
{
    const char *at = strcasestr(symbol, matches->word);
    if (at && demangle_applies(symbol)) {
        AUTO_BUFFER struct buffer name = {0};
        demangle_append(symbol, &name);
        return strstr(matches->wanted, buffer_string(&name)) != NULL;
    }
    size_t length = strlen(matches->word);
    for (; at && length > 0; at = strcasestr(at + 1, matches->word))
        if ((at == symbol || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

static void consider(struct matches *matches, const struct symbol *symbol)
{
    const char *version = text_after(symbol->name, matches->wanted);
    bool is_exact = version && (version[0] == '\0' || version[0] == '@');
    bool is_copy = version && symbol->name + demangle_base_length(symbol->name) == version;
    if (is_exact && !is_copy)
        add_symbol(matches, symbol, NULL);
    if (!is_copy && (is_exact || !may_match(matches, symbol->name)))
        return;
    struct file_names *file = matches->file;
    struct source_place places[INLINE_DEPTH_MAX + 1] = {0};
    size_t count = file_names_places(file, symbol->start, places);
    struct function_name function = file_names_function(file, symbol->start);
    CLEANUP(title_done) struct title shown = {0};
    CLEANUP(title_done) struct title own = {0};
    title_init(&shown, file->module, file, &function, &places[count - (count > 0)].function);
    title_init(&own, file->module, file, &(struct function_name){symbol->name},
               &(struct declared){0});
    if (is_copy || title_has_label(&own, matches->wanted) ||
        (function.start == symbol->start && title_has_label(&shown, matches->wanted)))
        add_symbol(matches, symbol, &shown);
}

static void find_symbols(struct matches *matches)
{
    const struct symbol *symbol;
    for (size_t i = 0; (symbol = symbol_at(matches, i)); i++)
        consider(matches, symbol);
}

static bool may_be_inlined(void *user, const char *name)
{
    const struct matches *matches = user;
    return text_after(name, "operator") || name[0] == '{' || strcasestr(name, matches->word) ||
           (name[0] != '\0' && demangle_applies(matches->wanted) && strstr(matches->wanted, name));
}

static void consider_inlined(void *user, const struct declared *function, uint64_t entry)
{
    struct matches *matches = user;
    struct file_names *file = matches->file;
    CLEANUP(title_done) struct title title = {0};
    title_init(&title, file->module, file, &(struct function_name){0}, function);
    if (text_equal(function->name, matches->wanted) || title_has_label(&title, matches->wanted))
        add(matches, (struct match){entry, MATCH_INLINED}, &title);
}

/* Where there are two tables, the first has only the stubs that bind the second's. */
static void find_stubs(struct matches *matches)
{
    struct file_names *file = matches->file;
    bool has_two = section_named(file->elf, ".plt.sec").handle != NULL;
    for (struct section section = {0}; section_next(file->elf, &section);) {
        uint64_t start = section.header.sh_addr;
        if (!plt_holds(file->elf, start) || (has_two && text_equal(section.name, ".plt")))
            continue;
        for (size_t at = 0; at < section_bytes(file->elf, &section).size; at += STUB_SIZE_MIN) {
            struct function_name stub = file_names_function(file, start + at);
            CLEANUP(title_done) struct title title = {0};
            title_init(&title, file->module, file, &stub, &(struct declared){0});
            if (stub.is_stub && title_has_label(&title, matches->wanted))
                add(matches, (struct match){stub.start, MATCH_WHOLE}, NULL);
        }
    }
}

/* "libfoo.so+0x11a0" */
static void find_nameless(struct matches *matches)
{
    const char *rest = text_after(matches->wanted, matches->file->module->name);
    uint64_t address = 0;
    if (!rest || !text_after(rest, "+0x") || text_parse_uint(rest + 1, UINT64_MAX, &address) < 0)
        return;
    const struct fde *function = fde_index_find(file_names_unwind_table(matches->file), address);
    if (function && function->start == address)
        add(matches, (struct match){address, MATCH_WHOLE}, NULL);
}

void matches_find(struct matches *matches)
{
    matches->word = last_word(matches->wanted);
    find_nameless(matches);
    if (strstr(matches->wanted, "@plt"))
        find_stubs(matches);
    if (table_count(&matches->found) > 0)
        return;
    find_symbols(matches);
    if (table_count(&matches->found) == 0 && file_names_list_runtime_functions(matches->file))
        find_symbols(matches);
    struct inlined_visitor visitor = {may_be_inlined, consider_inlined, matches};
    matches->may_lack_inlined =
        !source_visit_inlined(matches->file->source, &visitor, clock_now() + INLINED_SEARCH_TIME);
    if (table_count(&matches->found) > 0)
        return;
    /* A mangled name abbreviates some words, such as std::string. */
    matches->word[0] = '\0';
    find_symbols(matches);
}

void matches_done(struct matches *matches)
{
    table_done(&matches->found);
    table_done(&matches->labels);
    free(matches->word);
}

void matches_offer(struct matches *matches, struct nearest *nearest)
{
    AUTO_BUFFER struct buffer name = {0};
    const struct symbol *symbol;
    for (size_t i = 0; (symbol = symbol_at(matches, i)); i++) {
        buffer_clear(&name);
        demangle_append(symbol->name, &name);
        if (strchr(matches->wanted, '('))
            demangle_append_suffix(symbol->name, &name);
        nearest_offer(nearest,
                      demangle_applies(matches->wanted) ? symbol->name : buffer_string(&name));
    }
}
