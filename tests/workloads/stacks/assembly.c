/* Usage: assembly CASE. Spins in code that has no unwind table, a wrong one, or no file. */
#include "../spin.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define ROUNDS 200000

void bare(long rounds, void *stale);
void misdescribed(long rounds, void *stale);
void endless(long rounds, void *stale);
void hopeless(long rounds, void *stale);
void computed(long rounds, void *stale);
extern const char framed[], framed_end[];

#define FUNCTION(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name)
/* Leaves a true but stale return address on top of the stack, and nothing in the frame pointer. */
#define ENTER "push %rbp; push %rbx; push %rsi; xor %ebp, %ebp; "
#define LOOP "1: dec %rdi; jnz 1b; "
#define LEAVE "add $8, %rsp; pop %rbx; pop %rbp; ret"

FUNCTION(bare, ENTER LOOP LEAVE);
FUNCTION(misdescribed, ".cfi_startproc; push $0; " LOOP "pop %rax; ret; .cfi_endproc");
FUNCTION(endless, ENTER "1: jmp 1b");
FUNCTION(hopeless, ENTER "sub %rdi, %rdi; push %rdi; sub %rdi, %rsp; "
                         "1: jmp 1b");
/* The same, with a table that takes the long way to rsp + 40: breg7 0, lit20, dup, plus, swap,
 * plus, lit1, bra over the next, lit0, lit1, neg, drop. */
FUNCTION(computed, ".cfi_startproc; " ENTER "sub %rdi, %rdi; push %rdi; sub %rdi, %rsp; "
                   ".cfi_escape 0x0f, 15, 0x77, 0, 0x44, 0x12, 0x22, 0x16, 0x22, 0x31, 0x28, 1, 0, "
                   "0x30, 0x31, 0x1f, 0x13; .cfi_offset %rbp, -16; 1: jmp 1b; .cfi_endproc");
/* As a compiler at run time would make it. Most of its time goes on making and dropping a frame. */
__asm__(".text; framed: push %rbp; mov %rsp, %rbp; pop %rbp; ret; framed_end:");

PLANTED static void *return_address(void)
{
    return __builtin_return_address(0);
}

PLANTED static void *bystander(void)
{
    return return_address();
}

PLANTED static void call_generated(void)
{
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void) = memcpy(page, framed, framed_end - framed);
    for (;;)
        generated();
}

PLANTED static void caller(const char *name)
{
    void *stale = bystander();
    for (;;) {
        if (strcmp(name, "bare") == 0)
            bare(ROUNDS, stale);
        else if (strcmp(name, "misdescribed") == 0)
            misdescribed(ROUNDS, stale);
        else if (strcmp(name, "endless") == 0)
            endless(ROUNDS, stale);
        else if (strcmp(name, "hopeless") == 0)
            hopeless(ROUNDS, stale);
        else if (strcmp(name, "computed") == 0)
            computed(ROUNDS, stale);
        else
            call_generated();
    }
}

/* So that some samples find the assembly under a signal's frame. */
PLANTED static void finish(int number)
{
    spin_ms(20);
    _exit(number);
}

PLANTED int main(int argc, char **argv)
{
    signal(SIGPROF, finish);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    caller(argv[1]);
}
