/* Calls malloc() 20,000 times, as fast as it can. */
#include <stdlib.h>

int main(void)
{
    for (int i = 0; i < 20000; i++) {
        void *volatile memory = malloc(16);
        free(memory);
    }
    return EXIT_SUCCESS;
}
