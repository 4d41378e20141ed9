/* Lays out a Swift async frame: its saved frame pointer has bit 60 set, and its context, whose
 * parents are on the heap, lies just below. Build it with frame pointers. */
#include "spin.h"

#include <stdlib.h>
#include <unistd.h>

struct context {
    struct context *parent;
    void (*resume)(void);
};

void async_function(struct context *context, void (*callee)(void));
__asm__(".pushsection .text\n"
        ".type async_function, @function\n"
        "async_function:\n"
        ".cfi_startproc\n"
        "    btsq $60, %rbp\n"
        "    pushq %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "    movq %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "    pushq %rdi\n"
        "    pushq %rdi\n"
        "    call *%rsi\n"
        "    leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "    btrq $60, %rbp\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size async_function, . - async_function\n"
        ".popsection\n");

PLANTED static void resume_inner(void)
{
    exit(1);
}

PLANTED static void resume_outer(void)
{
    exit(2);
}

PLANTED static void busy(void)
{
    spin_ms(60);
}

PLANTED static void busy_in_a_cycle(void)
{
    spin_ms(30);
}

/* Puts a few pages of frames between the leaf and the async frame. */
PLANTED static void descend(int frames)
{
    volatile char padding[500];
    padding[0] = 0;
    if (frames > 0)
        descend(frames - 1);
    else
        busy_in_a_cycle();
    padding[1] = padding[0];
}

PLANTED static void far_from_the_leaf(void)
{
    descend(30);
}

PLANTED static void busy_alone(void)
{
    spin_ms(30);
}

int main(void)
{
    struct context *contexts = calloc(2, sizeof(*contexts));
    contexts[0] = (struct context){&contexts[1], resume_inner};
    contexts[1] = (struct context){NULL, resume_outer};
    async_function(contexts, busy);
    contexts[1].parent = contexts;
    async_function(contexts, far_from_the_leaf);
    async_function((struct context *)8, busy_alone);
    free(contexts);
    return 0;
}
