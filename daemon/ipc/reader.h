/* How a process's runtime comes to be followed. The worker finds it in a file that the process has
 * mapped, and tells the capturer, which tells the kernel side and may start a reader. From then on
 * the worker asks that reader for the process's memory. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/ipc/runtimes.h"
#include "proto/base/memory.h"

#define READERS_MAX 256
#define READERS_MAX_RESTRICTED 64
#define READ_RANGES_MAX 256
#define READ_BYTES_MAX (64 * KIB)

enum {
    MESSAGE_RUNTIME = MESSAGE_RUNTIMES_BASE, /* to the capturer: struct runtime_notice */
    MESSAGE_READER, /* to the worker: struct runtime_ticket, with the reader's socket */
    MESSAGE_ECHO,   /* the worker sends it back, after the notices for every earlier mapping */
    MESSAGE_READER_SETUP, /* to the reader: struct reader_setup */
    MESSAGE_READ, /* to it: struct read_range items. Back: their bytes, then a bool for each */
};

/* The descriptors that a reader starts with. */
enum reader_fd {
    READER_FD_WORKER = 3,
    READER_FD_PROC,
    READER_FD_MEMORY,
};

struct runtime_ticket {
    uint64_t pid;
    uint64_t time; /* these two are of the mapping */
    uint64_t start;
};

struct runtime_notice {
    struct runtime_ticket ticket;
    uint32_t language;
    uint8_t needs_kernel;
    uint8_t needs_reader;
    struct kernel_runtime kernel;
};

struct reader_setup {
    struct identity creator;
    bool restricted;
};

struct read_range {
    uint64_t address;
    uint64_t size;
};
