/* The triggers that see threads which are not running. */
#pragma once

#include "daemon/bpf/programs/lazy.h"
#include "daemon/bpf/programs/pet.h"
