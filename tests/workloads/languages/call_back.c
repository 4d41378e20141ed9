/* A library that calls what it is given. */
void call_back(void (*function)(void));
void call_back(void (*function)(void))
{
    function();
    __asm__ volatile("");
}
