/* The editor's messages, from when they are read until they are answered. */
#pragma once

#include "client/lsp/methods/request.h"

/* With this many, or EDITOR_MESSAGE_MAX of their text, no more is read. */
#define INBOX_MESSAGES_MAX 4096

/* Set the first member, and leave the rest zeroed. */
struct inbox {
    struct lsp_server *server;
    struct table letters; /* by their number */
    uint64_t n_taken;
    size_t size;
};

bool inbox_has_room(const struct inbox *inbox);
/* A cancellation takes effect at once. */
void inbox_take(struct inbox *inbox, struct span text);
/* Handles what it can. Returns whether some message has yet to have its turn. */
bool inbox_work(struct inbox *inbox);
/* Refuses what is left. */
void inbox_done(struct inbox *inbox);
