/* kperfd-reader: holds one process's memory open for a session's worker, which may not have it
 * itself. It is a process because a read can block for good, on FUSE or a userfaultfd. */
#include "daemon/host/identity.h"
#include "daemon/ipc/channel.h"
#include "daemon/reader/serve.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#ifdef __SANITIZE_ADDRESS__
/* The leak checker traces its own process, which an undumpable one may not. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

int main(void)
{
    struct message message;
    const struct reader_setup *setup = channel_receive(READER_FD_WORKER, &message, false) > 0
                                           ? MESSAGE_BODY(&message, struct reader_setup)
                                           : NULL;
    if (!setup || message.type != MESSAGE_READER_SETUP) {
        fputs("kperfd-reader: this is a part of kperfd; only kperfd starts it\n", stderr);
        return EXIT_FAILURE;
    }
    /* The capturer may have had the priority of PET's rounds. */
    if (getpriority(PRIO_PROCESS, 0) < 0)
        setpriority(PRIO_PROCESS, 0, 0);
    struct saved_identity saved = {0};
    if ((setup->restricted && identity_assume(&setup->creator, &saved) < 0) ||
        identity_drop_capabilities() < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return EXIT_FAILURE;
    reader_serve(READER_FD_WORKER, READER_FD_MEMORY, setup->restricted ? READER_FD_PROC : -1);
    return EXIT_SUCCESS;
}
