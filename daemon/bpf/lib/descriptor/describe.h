/* Reads an open file's path, or a socket's peer, into a raw record. */
#pragma once

#include "daemon/bpf/lib/descriptor/kernel_files.h"
#include "daemon/ipc/descriptor.h"

#include <bpf/bpf_endian.h>

#define PATH_STEPS_MAX 128

static __always_inline __u64 mount_of(struct vfsmount *inner)
{
    return (__u64)inner - bpf_core_field_offset(struct mount, mnt);
}

/* Null unless FILE is a socket. A path that leads to one has no private data. */
static __always_inline struct sock *socket_of(struct file *file)
{
    if ((BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_SOCKET)
        return NULL;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    return socket ? BPF_CORE_READ(socket, sk) : NULL;
}

static long walk_path(__u64 step, struct raw_descriptor **pointer)
{
    struct raw_descriptor *raw = *pointer;
    struct dentry *entry = (struct dentry *)raw->entry;
    struct mount *mount = (struct mount *)raw->mount;
    bool is_mount_root = entry == BPF_CORE_READ(mount, mnt.mnt_root);
    struct mount *outer = BPF_CORE_READ(mount, mnt_parent);
    if ((raw->entry == raw->root_entry && raw->mount == raw->root_mount) ||
        (is_mount_root && outer == mount)) {
        raw->flags |= DESCRIPTOR_WHOLE;
        return 1;
    }
    if (is_mount_root) {
        raw->entry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        raw->mount = (__u64)outer;
        return 0;
    }
    const unsigned char *name = BPF_CORE_READ(entry, d_name.name);
    raw->entry = (__u64)BPF_CORE_READ(entry, d_parent);
    __u64 length = raw->length;
    barrier_var(length);
    if (length >= DESCRIPTOR_PATH_BYTES)
        return 1;
    long size = bpf_probe_read_kernel_str(raw->names + length, DESCRIPTOR_NAME_BYTES, name);
    raw->length += size > 0 ? size : 0;
    return size <= 0 || raw->entry == (__u64)entry;
}

static __always_inline void describe_file(struct raw_descriptor *raw, struct file *file,
                                          struct task_struct *task)
{
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    struct mount *mount = (struct mount *)mount_of(BPF_CORE_READ(file, f_path.mnt));
    bool is_own_parent = entry == BPF_CORE_READ(entry, d_parent);
    if (is_own_parent && entry != BPF_CORE_READ(mount, mnt.mnt_root)) {
        bool is_pipe = (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_PIPE;
        raw->kind = is_pipe ? DESCRIPTOR_PIPE : DESCRIPTOR_OTHER;
    } else if (!is_own_parent && !BPF_CORE_READ(entry, d_hash.pprev)) {
        raw->flags |= DESCRIPTOR_DELETED;
    }
    raw->entry = (__u64)entry;
    raw->mount = (__u64)mount;
    raw->root_entry = (__u64)BPF_CORE_READ(task, fs, root.dentry);
    raw->root_mount = mount_of(BPF_CORE_READ(task, fs, root.mnt));
    struct raw_descriptor *pointer = raw;
    bpf_loop(PATH_STEPS_MAX, walk_path, &pointer, 0);
}

/* An accepted socket has its listener's address, and the other end mostly has none. */
static __always_inline void describe_unix(struct raw_descriptor *raw, struct unix_sock *socket)
{
    struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(socket, peer);
    struct unix_address *own = BPF_CORE_READ(socket, addr);
    struct unix_address *peers = peer ? BPF_CORE_READ(peer, addr) : NULL;
    struct unix_address *address = peers ?: own;
    if (!address)
        return;
    if (peer && !(own && peers))
        raw->flags |= own ? DESCRIPTOR_INCOMING : DESCRIPTOR_OUTGOING;
    __u64 length = BPF_CORE_READ(address, len) - sizeof(unsigned short);
    barrier_var(length);
    if (length > SOCKET_PATH_BYTES)
        return;
    raw->length = length;
    bpf_probe_read_kernel(raw->names, length,
                          (char *)address + bpf_core_field_offset(struct unix_address, name) +
                              sizeof(unsigned short));
}

static __always_inline void describe_internet(struct raw_descriptor *raw, struct sock *socket)
{
    __u16 peer_port = BPF_CORE_READ(socket, __sk_common.skc_dport);
    raw->port = peer_port ? bpf_ntohs(peer_port) : BPF_CORE_READ(socket, __sk_common.skc_num);
    if (raw->family == FAMILY_INET)
        *(__u32 *)raw->address = peer_port ? BPF_CORE_READ(socket, __sk_common.skc_daddr)
                                           : BPF_CORE_READ(socket, __sk_common.skc_rcv_saddr);
    else if (!bpf_core_field_exists(socket->__sk_common.skc_v6_daddr))
        raw->port = 0;
    else if (peer_port)
        bpf_core_read(raw->address, sizeof(raw->address), &socket->__sk_common.skc_v6_daddr);
    else
        bpf_core_read(raw->address, sizeof(raw->address), &socket->__sk_common.skc_v6_rcv_saddr);
    if (!peer_port)
        return;
    bool has_connected =
        raw->protocol != PROTOCOL_TCP ||
        BPF_CORE_READ((struct inet_connection_sock *)socket, icsk_bind_hash, fastreuse) < 0;
    raw->flags |= has_connected ? DESCRIPTOR_OUTGOING : DESCRIPTOR_INCOMING;
}

static __always_inline void describe_socket(struct raw_descriptor *raw, struct sock *socket)
{
    raw->kind = DESCRIPTOR_SOCKET;
    raw->family = BPF_CORE_READ(socket, __sk_common.skc_family);
    raw->protocol = BPF_CORE_READ(socket, sk_protocol);
    if (BPF_CORE_READ(socket, __sk_common.skc_state) == SOCKET_STATE_LISTEN)
        raw->flags |= DESCRIPTOR_LISTENING;
    if (raw->family == FAMILY_INET || raw->family == FAMILY_INET6)
        describe_internet(raw, socket);
    else if (raw->family == FAMILY_UNIX && bpf_core_field_exists(struct unix_sock, peer))
        describe_unix(raw, (struct unix_sock *)socket);
}
