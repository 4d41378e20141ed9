/* The triggers that see threads which are not running. */
#pragma once

#include "daemon/bpf/lazy.h"
#include "daemon/bpf/pet.h"
