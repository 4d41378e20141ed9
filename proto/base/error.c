#include "proto/base/error.h"

#include <stdarg.h>
#include <string.h>

static const struct {
    enum error_kind kind;
    const char *name;
} error_names[] = {
    {ERROR_INVALID_CONFIG, "invalid_config"},
    {ERROR_NOT_FOUND, "not_found"},
    {ERROR_PERMISSION_DENIED, "permission_denied"},
    {ERROR_BUSY, "busy"},
    {ERROR_LIMIT_EXCEEDED, "limit_exceeded"},
    {ERROR_UNSUPPORTED, "unsupported"},
    {ERROR_INTERNAL, "internal"},
};

const char *error_name(enum error_kind kind)
{
    for (size_t i = 0; i < ARRAY_LENGTH(error_names); i++)
        if (error_names[i].kind == kind)
            return error_names[i].name;
    return "internal";
}

enum error_kind error_kind_from_name(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_LENGTH(error_names); i++)
        if (strcmp(error_names[i].name, name) == 0)
            return error_names[i].kind;
    return ERROR_INTERNAL;
}

static enum error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
    case ENOTDIR:
    case ECONNREFUSED:
        return ERROR_NOT_FOUND;
    case EPERM:
    case EACCES:
    case EROFS:
        return ERROR_PERMISSION_DENIED;
    case EBUSY:
    case EADDRINUSE:
        return ERROR_BUSY;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return ERROR_LIMIT_EXCEEDED;
    case ENOSYS:
    case EOPNOTSUPP:
        return ERROR_UNSUPPORTED;
    case EISDIR:
        return ERROR_INVALID_CONFIG;
    default:
        return ERROR_INTERNAL;
    }
}

/* The arguments may point into the old message, so the new one is built aside. */
static void compose(struct error *error, const char *format, va_list arguments, const char *tail)
{
    char message[ERROR_MESSAGE_MAX];
    vsnprintf(message, sizeof(message), format, arguments);
    size_t length = strlen(message);
    if (tail[0] != '\0')
        snprintf(message + length, sizeof(message) - length, ": %s", tail);
    memcpy(error->message, message, strlen(message) + 1);
}

void error_format(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, "");
    va_end(arguments);
    error->kind = kind;
}

void error_format_errno(struct error *error, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, strerror(abs(number)));
    va_end(arguments);
    error->kind = kind_of_errno(abs(number));
}

void error_format_prefix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, error->message);
    va_end(arguments);
}
