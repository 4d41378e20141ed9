#include "daemon/log.h"

#include "proto/util/error.h"
#include "proto/util/text.h"

#include <stdarg.h>

void log_message(int priority, const char *format, ...)
{
    if (priority > LOG_WARNING)
        return;
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, message);
    fprintf(stderr, "kperfd: %s\n", buffer_string(&printable));
}
