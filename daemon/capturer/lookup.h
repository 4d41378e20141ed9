/* Finds the debug files, perf maps and kernel symbols that the worker asks for. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/files/open.h"
#include "daemon/capturer/kernel/symbol.h"
#include "daemon/ipc/channel.h"

struct lookups {
    struct capturer *capturer;
    struct root *own_root;
    struct symbol_describer kernel;
};

/* Answers one untrusted request on HELPER_FD_FILES, if any waits. Returns as channel_receive(). */
int lookup_answer(struct capturer *capturer);
/* Answers MESSAGE on CHANNEL. ORIGIN, unless null, is the file that it is about. */
void lookup_reply(struct lookups *lookups, const struct message *message,
                  const struct file_origin *origin, int channel);
