#include "daemon/code/notes.h"

#include "proto/base/error.h"

#include <stdarg.h>
#include <string.h>

void notes_add(struct notes *notes, const char *format, ...)
{
    if (!notes)
        return;
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (table_count(&notes->texts) >= NOTES_MAX)
        snprintf(message, sizeof(message), "after %d notes, further ones are left out", NOTES_MAX);
    table_intern(&notes->texts, message, strlen(message));
}

const char *notes_take(struct notes *notes)
{
    const void *next =
        notes->last_taken ? table_next(notes->last_taken) : table_first(&notes->texts);
    notes->last_taken = next ?: notes->last_taken;
    return next ? table_key(next) : NULL;
}
