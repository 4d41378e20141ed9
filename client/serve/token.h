/* The secret that a scraper must show. */
#pragma once

#include "client/cli/command.h"

#define TOKEN_BYTES_MAX 1024

struct token {
    char bytes[TOKEN_BYTES_MAX]; /* padded with zeros */
    size_t length;
};

/* From --token-file. */
int token_read(const struct arguments *arguments, struct token *token, struct error *error);
/* AUTHORIZATION is that header's value, or null. The time taken says nothing about the token. */
bool token_admits(const struct token *token, const char *authorization);
