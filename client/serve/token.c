#include "client/serve/token.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <resolv.h>
#include <strings.h>

#define USER_BYTES_MAX 1024
#define ADVICE \
    "put one line of text there, such as the output of `head -c 24 /dev/urandom | base64`"

static int take_text(struct buffer *file, struct token *token, struct error *error)
{
    const char *start = buffer_string(file);
    const char *end = start + file->length;
    start = text_after(start, BYTE_ORDER_MARK) ?: start;
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start == end)
        return error_set(error, ERROR_INVALID_CONFIG, "the token is empty; " ADVICE);
    if (end - start > TOKEN_BYTES_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "the token has more than %d bytes; " ADVICE,
                         TOKEN_BYTES_MAX);
    for (const char *at = start; at < end; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            return error_set(error, ERROR_INVALID_CONFIG,
                             "the token has several lines or control characters, or is saved as "
                             "UTF-16; " ADVICE);
    *token = (struct token){.length = end - start};
    memcpy(token->bytes, start, token->length);
    return 0;
}

int token_read(const struct arguments *arguments, struct token *token, struct error *error)
{
    AUTO_BUFFER struct buffer file = {0};
    if (arguments_file(arguments, "token-file", MIB, &file, error) < 0)
        return error_code(error);
    if (take_text(&file, token, error) < 0)
        return error_prefix(error, "%s", arguments_value(arguments, "token-file"));
    return 0;
}

static bool matches(const struct token *token, const char *text, size_t length)
{
    char given[TOKEN_BYTES_MAX] = {0};
    if (length > sizeof(given))
        return false;
    memcpy(given, text, length);
    volatile size_t difference = length ^ token->length;
    for (size_t i = 0; i < sizeof(given); i++)
        difference |= (unsigned char)(given[i] ^ token->bytes[i]);
    return difference == 0;
}

static bool matches_password(const struct token *token, const char *base64)
{
    char pair[USER_BYTES_MAX + TOKEN_BYTES_MAX];
    int length = b64_pton(base64, (unsigned char *)pair, sizeof(pair));
    const char *colon = length > 0 ? memchr(pair, ':', length) : NULL;
    return colon && matches(token, colon + 1, pair + length - colon - 1);
}

static const char *credentials_of(const char *authorization, const char *scheme)
{
    size_t length = strlen(scheme);
    if (!authorization || strncasecmp(authorization, scheme, length) != 0)
        return NULL;
    return authorization + length + strspn(authorization + length, " ");
}

bool token_admits(const struct token *token, const char *authorization)
{
    const char *bearer = credentials_of(authorization, "Bearer ");
    const char *basic = credentials_of(authorization, "Basic ");
    return bearer ? matches(token, bearer, strlen(bearer))
                  : basic && matches_password(token, basic);
}
