/* Runs code that is not where, or not what, its file says, and spins in hot_leaf().
 *   anonymous, memfd, remapped: its own code, copied to the address that it had
 *   member FILE OFFSET ADDRESS: the function at ADDRESS of a library that is at OFFSET in FILE
 *   generated: a loop that keeps no frame, and leaves the frame pointer alone
 *   stale: the same, with a frame full of what an earlier call left there
 * With SPIN_FOREVER set, it says when it is ready and never ends. */
#include "../spin.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUNDS 300000000L
#define PAGE 4096UL
#define CODE (PROT_READ | PROT_EXEC)
#define KEEP_FRAME() __asm__ volatile("")

extern char etext[];

PLANTED void hot_leaf(long rounds)
{
    for (long i = 0; i < rounds; i++)
        KEEP_FRAME();
}

PLANTED void hot_mid(void (*leaf)(long))
{
    leaf(getenv("SPIN_FOREVER") ? INT64_MAX : ROUNDS);
    KEEP_FRAME();
}

static void *place_code(const void *code, size_t size)
{
    void *room = mmap(NULL, size, CODE | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memcpy(room, code, size);
}

/* While its own code is gone, the program runs these few instructions from elsewhere. */
static void copy_over(char *start, size_t size, const void *copy)
{
    static const unsigned char stub[] = {
        0x49, 0x89,     0xca,                   /* mov %rcx, %r10 */
        0x41, 0x51,                             /* push %r9 */
        0x45, 0x31,     0xc9,                   /* xor %r9d, %r9d */
        0xb8, SYS_mmap, 0,    0, 0, 0x0f, 0x05, /* syscall */
        0x48, 0x89,     0xf1,                   /* mov %rsi, %rcx */
        0x5e,                                   /* pop %rsi */
        0xf3, 0xa4,     0xc3,                   /* rep movsb; ret */
    };
    void (*run)(void *, size_t, long, long, long, const void *) = place_code(stub, sizeof(stub));
    run(start, size, CODE | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, copy);
    mprotect(start, size, CODE);
}

static void move_own_code(const char *how)
{
    char *start = (char *)((uintptr_t)hot_leaf & -PAGE);
    size_t size = (etext - start + PAGE - 1) & -PAGE;
    void *copy = place_code(start, size);
    if (strcmp(how, "anonymous") == 0) {
        copy_over(start, size, copy);
    } else if (strcmp(how, "remapped") == 0) {
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
        mprotect(start, size, CODE);
    } else {
        int fd = memfd_create("text", 0);
        if (write(fd, copy, size) != (ssize_t)size ||
            mmap(start, size, CODE, MAP_PRIVATE | MAP_FIXED, fd, 0) != start)
            abort();
    }
}

/* The C library calls the vDSO through a pointer, and that return address stays on the stack. */
PLANTED void after_the_clock(void (*leaf)(long))
{
    clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    leaf(ROUNDS);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    static const unsigned char loop[] = {
        0x53, 0x48, 0xff, 0xcf, [4 ... 99] = 0x90, 0x48, 0x83, 0xef, 15, 0x7f, 0x97, 0x5b, 0xc3};
    /* sub $120, %rsp; 96 nops; sub $15, %rdi; jg; add $120, %rsp; ret */
    static const unsigned char roomy[] = {
        0x48, 0x83, 0xec, 120, [4 ... 99] = 0x90, 0x48, 0x83, 0xef, 15, 0x7f, 0x9a, 0x48,
        0x83, 0xc4, 120,  0xc3};
    if (strcmp(argv[1], "stale") == 0) {
        after_the_clock(place_code(roomy, sizeof(roomy)));
        return 0;
    }
    void (*leaf)(long) = hot_leaf;
    if (strcmp(argv[1], "member") == 0)
        leaf = (void *)((char *)mmap(NULL, 2 * PAGE, CODE, MAP_PRIVATE, open(argv[2], O_RDONLY),
                                     atol(argv[3])) +
                        atol(argv[4]));
    else if (strcmp(argv[1], "generated") == 0)
        leaf = place_code(loop, sizeof(loop));
    else
        move_own_code(argv[1]);
    puts("ready");
    fflush(stdout);
    hot_mid(leaf);
    return 0;
}
