/* The kernel's structures for open files and sockets, as in daemon/bpf/lib/kernel.h. */
#pragma once

#include "daemon/bpf/lib/kernel.h"

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_SOCKET 0140000
#define FILE_TYPE_PIPE 0010000
#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define PROTOCOL_TCP 6
#define SOCKET_STATE_LISTEN 10

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} KERNEL_TYPE;

struct files_struct {
    struct fdtable *fdt;
} KERNEL_TYPE;

struct qstr {
    __u64 hash_len;
    const unsigned char *name;
} KERNEL_TYPE;

struct hlist_bl_node {
    struct hlist_bl_node **pprev; /* null once the name has been removed */
} KERNEL_TYPE;

struct dentry {
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
} KERNEL_TYPE;

struct vfsmount {
    struct dentry *mnt_root;
} KERNEL_TYPE;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} KERNEL_TYPE;

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
} KERNEL_TYPE;

struct fs_struct {
    struct path root;
} KERNEL_TYPE;

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
} KERNEL_TYPE;

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
} KERNEL_TYPE;

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u32 skc_rcv_saddr;
    __u32 skc_portpair;
    __u16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
} KERNEL_TYPE;

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol;
} KERNEL_TYPE;

struct socket {
    struct sock *sk;
} KERNEL_TYPE;

struct inet_bind_bucket {
    signed char fastreuse; /* negative if the port was picked by connect() */
} KERNEL_TYPE;

struct inet_connection_sock {
    struct inet_bind_bucket *icsk_bind_hash;
} KERNEL_TYPE;

struct sockaddr_un {
    unsigned short sun_family;
};

struct unix_address {
    int len;
    struct sockaddr_un name[0];
} KERNEL_TYPE;

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
} KERNEL_TYPE;
