#include "daemon/code/notes.h"

#include "proto/base/error.h"
#include "proto/base/table.h"

#include <stdarg.h>
#include <string.h>

static struct table notes;
static const void *last_taken;

void notes_add(const char *format, ...)
{
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (table_count(&notes) >= NOTES_MAX)
        snprintf(message, sizeof(message), "after %d notes, further ones are left out", NOTES_MAX);
    table_intern(&notes, message, strlen(message));
}

const char *notes_take(void)
{
    const void *next = last_taken ? table_next(last_taken) : table_first(&notes);
    last_taken = next ?: last_taken;
    return next ? table_key(next) : NULL;
}
