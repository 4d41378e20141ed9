/* A library. Built with -DNAME=FUNCTION, so that each build has a name of its own at one address.
 */
#include "../spin.h"

#ifndef NAME
#define NAME unnamed
#endif

void work(long milliseconds);
void empty(void);

PLANTED static void NAME(long milliseconds)
{
    spin_ms(milliseconds);
}

PLANTED void work(long milliseconds)
{
    NAME(milliseconds);
}

void empty(void)
{
}
