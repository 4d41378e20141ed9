#include "client/lsp/source/mention.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <sys/param.h>

#define HEADING_DISTANCE_MAX 2000

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* As "lambda$main$0" and "main.func1" end. */
static bool is_numbered(const char *word)
{
    const char *number = text_after(word, "func") ?: word;
    return isdigit((unsigned char)number[0]);
}

struct span mention_of(const char *function)
{
    const char *keyword = strstr(function, "::operator");
    if (keyword && keyword > function && is_in_word(keyword[-1]) &&
        !is_in_word(keyword[strlen("::operator")]))
        return (struct span){keyword + strlen("::"), strlen("operator")};
    const char *end = strstr(function, ".<init>") ?: function + strlen(function);
    for (int depth = 0; end > function && (depth > 0 || end[-1] == '>'); end--)
        depth += (end[-1] == '>') - (end[-1] == '<');
    const char *start = end;
    while (start > function && is_in_word(start[-1]))
        start--;
    return (struct span){start, start > function && is_numbered(start) ? 0 : end - start};
}

const char *mention_find(struct span text, struct span name)
{
    const char *end = text.text + text.length;
    for (const char *at = text.text;
         name.length > 0 && (at = memmem(at, end - at, name.text, name.length)); at++)
        if ((at == text.text || !is_in_word(at[-1])) &&
            (at + name.length == end || !is_in_word(at[name.length])))
            return at;
    return NULL;
}

struct span mention_at(const struct lines *lines, size_t offset)
{
    const char *start = lines->text.data + offset;
    const char *end = start;
    while (start > lines->text.data && is_in_word(start[-1]))
        start--;
    while (is_in_word(*end))
        end++;
    return (struct span){start, end[strspn(end, " ")] == '(' ? end - start : 0};
}

/* It is no statement and no comment, and is indented no more than the lines that follow it. */
uint32_t mention_find_heading(const struct lines *lines, struct span name, uint32_t body)
{
    size_t least = SIZE_MAX;
    for (uint32_t distance = 0; distance <= MIN(body, HEADING_DISTANCE_MAX); distance++) {
        struct span line = lines_get(lines, body - distance);
        size_t indent = strspn(line.text, " \t");
        if (indent >= line.length || strchr("/*#", line.text[indent]))
            continue;
        if (indent <= least && line.text[line.length - 1] != ';' && mention_find(line, name))
            return body - distance;
        least = line.text[line.length - 1] == ':' ? least : MIN(least, indent);
    }
    return body;
}
