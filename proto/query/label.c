#include "proto/query/label.h"

#include "proto/base/text.h"

#include <ctype.h>

#define OFFERED_WHOLE_MAX 80

static bool follows(const char *name, const char *at, const char *word)
{
    return (size_t)(at - name) >= strlen(word) && text_after(at - strlen(word), word);
}

/* A "<" may also belong to an operator, or begin a name such as <lambda>. */
static bool begins_arguments(const char *name, const char *at)
{
    return *at == '<' && at > name && !follows(name, at, "operator") &&
           (isalnum((unsigned char)at[-1]) || strchr("_)]", at[-1]));
}

/* The end of the template arguments that begin at AT, or null if none do. */
static const char *skip_arguments(const char *name, const char *at)
{
    if (!begins_arguments(name, at))
        return NULL;
    int depth = 0;
    for (; *at; at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

void label_append_shortened(struct buffer *out, const char *name, int depth)
{
    const char *ends[LABEL_DEPTH_MAX];
    int n_open = 0;
    for (const char *at = name; *at;) {
        const char *end = skip_arguments(name, at);
        if (end && n_open >= depth && (size_t)(end - at) > strlen("<" LABEL_ELLIPSIS ">")) {
            buffer_append_string(out, "<" LABEL_ELLIPSIS ">");
            at = end;
            continue;
        }
        /* If one is never closed, looking for the end of each later one would take too long. */
        if (!end && begins_arguments(name, at)) {
            buffer_append_string(out, at);
            return;
        }
        if (end && n_open < LABEL_DEPTH_MAX)
            ends[n_open++] = end;
        buffer_append_char(out, *at++);
        n_open -= n_open > 0 && at == ends[n_open - 1];
    }
}

bool label_abbreviates(const char *wanted, const char *name)
{
    for (const char *at = name; *at;) {
        const char *rest = text_after(wanted, "<" LABEL_ELLIPSIS ">");
        const char *end = rest || *wanted != '<' ? skip_arguments(name, at) : NULL;
        if (end) {
            wanted = rest ?: wanted;
            at = end;
        } else if (*wanted++ != *at++) {
            return false;
        }
    }
    return *wanted == '\0';
}

void label_offer(struct nearest *nearest, const char *name)
{
    AUTO_BUFFER struct buffer shortened = {0};
    if (strlen(name) > OFFERED_WHOLE_MAX)
        label_append_shortened(&shortened, name, 0);
    nearest_offer(nearest, shortened.length > 0 ? buffer_string(&shortened) : name);
}
