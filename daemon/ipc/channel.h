/* Typed messages, each with at most one descriptor, over a SOCK_SEQPACKET socket. */
#pragma once

#include "daemon/ipc/messages.h"

#define MESSAGE_SIZE_MAX (80 * KIB)

struct message {
    uint32_t type;
    int fd; /* -1 if none came; the receiver owns it */
    size_t size;
    _Alignas(8) char data[MESSAGE_SIZE_MAX + 1]; /* always followed by a terminator */
};

int channel_pair(int ends[2]);

/* Sends BODY and then TEXT, either of which may be null. FD may be -1, and stays the caller's. */
int channel_send_text(int channel, uint32_t type, const void *body, size_t size, const char *text,
                      int fd);

static inline int channel_send(int channel, uint32_t type, const void *body, size_t size, int fd)
{
    return channel_send_text(channel, type, body, size, NULL, fd);
}

/* Returns 1 and a message, 0 if none is there and WAIT is false, or -EPIPE at the end. */
int channel_receive(int channel, struct message *message, bool wait);

/* Sends MESSAGE_RESULT: success if RESULT is not negative, else ERROR. */
int channel_send_result(int channel, int result, const struct error *error);

/* Asks a helper for an output, and returns the socket to read that from. */
int channel_open_output(int channel, enum output_kind kind, bool resolved, const char *text,
                        struct error *error);

/* The body of MESSAGE, or null if it is shorter than TYPE. */
#define MESSAGE_BODY(message, type) \
    ((message)->size >= sizeof(type) ? (const type *)(message)->data : NULL)

/* A helper's first step: waits for MESSAGE_SETUP from the daemon. */
struct config;
int channel_receive_setup(struct setup *setup, struct config **config, struct error *error);
