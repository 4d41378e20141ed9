#include "proto/json/repeats.h"

#include "proto/util/table.h"
#include "proto/util/text.h"

/* Returns what follows the string, the comment or the single character at AT. */
static const char *skip_token(const char *at)
{
    if (text_after(at, "//"))
        return strchrnul(at, '\n');
    if (text_after(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : strchr(at, '\0');
    }
    char quote = *at++;
    if (quote != '"' && quote != '\'')
        return at;
    while (*at && *at != quote)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

struct span repeats_find(const char *text)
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
