#include "proto/base/json/tokens.h"

#include "proto/base/table.h"
#include "proto/base/text.h"

#define SPACES " \t\r\n"
#define SEPARATORS SPACES "{}[]:,/"

/* Returns what follows the string, the comment, the word or the separator at AT. */
static const char *skip_token(const char *at)
{
    if (text_after(at, "//"))
        return strchrnul(at, '\n');
    if (text_after(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : strchr(at, '\0');
    }
    if (*at != '"' && *at != '\'')
        return at + (strcspn(at, SEPARATORS) ?: 1);
    char quote = *at++;
    while (*at && *at != quote)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

struct span tokens_find_repeat(const char *text)
{
    struct table keys[JSON_DEPTH_MAX + 1] = {0}; /* of each open object */
    size_t depth = 0;
    struct span string = {0};
    bool is_new = true;
    for (const char *at = text, *next; *at && is_new; at = next) {
        next = skip_token(at);
        if (*at == '"' || *at == '\'')
            string = (struct span){at, next - at};
        else if (*at == '{' && depth < JSON_DEPTH_MAX)
            depth++;
        else if (*at == '}' && depth > 0)
            table_done(&keys[depth--]);
        else if (*at == ':' && string.text)
            table_insert(&keys[depth], string.text, string.length, 1, &is_new);
    }
    ARRAY_FOREACH (table, keys, depth + 1)
        table_done(table);
    return is_new ? (struct span){0} : string;
}

static const char *find_flaw_in_string(const char *at, const char *end, const char **cause)
{
    bool is_key = end[strspn(end, SPACES)] == ':';
    for (size_t length; at < end; at += length) {
        length = *at == '\\' ? 2 : text_character_length(at, end - at);
        if (length == 0)
            *cause = "this is not UTF-8; convert the text to UTF-8";
        else if ((unsigned char)*at < ' ')
            *cause = "a string holds a control character; write it as an escape, such as \\t";
        else if (is_key && *at == '\\' && text_after(at, "\\u0000"))
            *cause = "a key may not hold \\u0000";
        else
            continue;
        return at;
    }
    return NULL;
}

const char *tokens_find_flaw(const char *text, const char **cause)
{
    const char *flaw = NULL;
    for (const char *at = text, *next; *at && !flaw; at = next) {
        next = at + strspn(at, SPACES);
        if (next > at)
            continue;
        next = skip_token(at);
        if (*at == '"' || *at == '\'') {
            flaw = find_flaw_in_string(at, next, cause);
        } else if (!strchr(SEPARATORS, *at) && !span_is_valid((struct span){at, next - at})) {
            *cause = "this is no JSON value; write a number as in -1.5e3, or true, false or null";
            flaw = at;
        }
    }
    return flaw;
}
