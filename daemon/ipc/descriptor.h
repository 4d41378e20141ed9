/* What a syscall's descriptor refers to. The kernel side describes one into a slot of its thread,
 * and later events and stalls refer to that slot. */
#pragma once

#include "daemon/ipc/raw.h"

#define RAW_DESCRIPTOR RAW_DESCRIPTORS_BASE

/* Events share these by the descriptor's number, and a stall has the one after them. */
#define DESCRIPTOR_EVENT_SLOTS 8
#define DESCRIPTOR_STALL_SLOT DESCRIPTOR_EVENT_SLOTS

#define DESCRIPTOR_SYSCALLS_MAX 512
/* A longer path loses its outer folders. */
#define DESCRIPTOR_PATH_BYTES 512
#define DESCRIPTOR_NAME_BYTES 256
#define SOCKET_PATH_BYTES 108

enum descriptor_use {
    DESCRIPTOR_UNUSED,
    DESCRIPTOR_FIRST,     /* the first argument is one */
    DESCRIPTOR_CLOSED,    /* the same, and it is gone by the end */
    DESCRIPTOR_CONNECTED, /* the same, and it has its peer only by the end */
    DESCRIPTOR_POLLED,    /* the first is a list of them, and the second their number */
};

enum descriptor_kind {
    DESCRIPTOR_PATH,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_OTHER, /* it has only a name, such as [eventfd] */
};

enum descriptor_flag {
    DESCRIPTOR_WHOLE = 0x1, /* the path reaches the root */
    DESCRIPTOR_DELETED = 0x2,
    DESCRIPTOR_LISTENING = 0x4,
    DESCRIPTOR_OUTGOING = 0x8, /* this end made the connection */
    DESCRIPTOR_INCOMING = 0x10,
};

struct raw_descriptor {
    struct raw_header header;
    __s32 number;
    __u8 slot;
    __u8 kind;
    __u8 flags;
    __u64 inode;
    /* A socket's peer, or its own address if it has none. */
    __u16 family;
    __u16 protocol;
    __u16 port;
    __u8 address[16];
    /* Where the kernel side's walk along the path is. It means nothing to the worker. */
    __u64 entry, mount, root_entry, root_mount;
    __u32 length;
    /* A path's names from the last to the first, each terminated; or a Unix socket's address. */
    char names[DESCRIPTOR_PATH_BYTES + DESCRIPTOR_NAME_BYTES];
};
