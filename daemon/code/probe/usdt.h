/* Finds the probes that a program declares in its notes. */
#pragma once

#include "daemon/code/probe/answer.h"

int usdt_find(struct search *search, struct error *error);
