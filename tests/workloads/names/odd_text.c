/* Usage: odd_text NAME. Spins under that thread name, in a function that tests rename. */
#include "../spin.h"

#include <sys/prctl.h>

PLANTED static void to_be_renamed(void)
{
    spin_ms(40);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_NAME, argv[argc - 1]);
    to_be_renamed();
    return 0;
}
