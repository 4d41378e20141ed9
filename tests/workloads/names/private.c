/* Built twice, from two folders, for two static functions of one name in files of one name. */
#ifndef ROUNDS
#define ROUNDS 100000000
#endif

__attribute__((noinline)) static void helper(void)
{
    for (long i = 0; i < ROUNDS; i++)
        __asm__ volatile("");
}

void other(void);

#ifdef HAS_MAIN
int main(void)
{
    helper();
    other();
    return 0;
}
#else
void other(void)
{
    helper();
    __asm__ volatile("");
}
#endif
