/* An error as a user sees it: a stable protocol name, and a message that gives cause and fix. */
#pragma once

#include "proto/base/memory.h"

#include <errno.h>

#define ERROR_MESSAGE_MAX 2048

/* Each kind is the errno that stands for it, so that a failing function returns -kind. */
enum error_kind {
    ERROR_NONE = 0,
    ERROR_INVALID_CONFIG = EINVAL,
    ERROR_NOT_FOUND = ENOENT,
    ERROR_PERMISSION_DENIED = EPERM,
    ERROR_BUSY = EBUSY,
    ERROR_LIMIT_EXCEEDED = EDQUOT,
    ERROR_UNSUPPORTED = EOPNOTSUPP,
    ERROR_INTERNAL = EIO,
};

struct error {
    enum error_kind kind;
    char message[ERROR_MESSAGE_MAX];
};

void error_format(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
void error_format_errno(struct error *error, int number, const char *format, ...) PRINTF_LIKE(3);
void error_format_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline int error_code(const struct error *error)
{
    int code = -(int)error->kind;
    return code < 0 ? code : -ERROR_INTERNAL;
}

/* These three fill in ERROR and yield a negative errno: `return error_set(error, ...)`. */
#define error_set(error, kind, ...) (error_format(error, kind, __VA_ARGS__), error_code(error))
/* Chooses the kind from NUMBER, of either sign, and appends its description. */
#define error_from_errno(error, number, ...) \
    (error_format_errno(error, number, __VA_ARGS__), error_code(error))
/* Puts "context: " before the message that is already there. */
#define error_prefix(error, ...) (error_format_prefix(error, __VA_ARGS__), error_code(error))

const char *error_name(enum error_kind kind);
enum error_kind error_kind_from_name(const char *name);
