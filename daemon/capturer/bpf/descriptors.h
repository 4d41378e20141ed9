/* Tells the kernel side which syscalls are given a descriptor. */
#pragma once

#include "daemon/capturer/capturer.h"

void descriptors_arm(struct capturer *capturer);
