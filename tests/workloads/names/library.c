/* A library whose hot static functions follow exported ones, whose names they must not get. */
#include "../spin.h"

void empty(void);
void other_empty(void);
void work(void);
void versioned_new(void);

void empty(void)
{
}

void other_empty(void)
{
}

__asm__(".text\n"
        ".globl sizeless\n"
        ".type sizeless, @function\n"
        "sizeless:\n"
        ".cfi_startproc\n"
        "    mov $100000000, %ecx\n"
        "1:  dec %ecx\n"
        "    jnz 1b\n"
        "    ret\n"
        ".cfi_endproc\n");

PLANTED static void first_hidden(void)
{
    spin_ms(30);
}

PLANTED static void second_hidden(void)
{
    spin_ms(31);
}

PLANTED void work(void)
{
    first_hidden();
    second_hidden();
}

__asm__(".symver versioned_new, versioned@@VERSION_2, remove");
PLANTED void versioned_new(void)
{
    spin_ms(30);
}
