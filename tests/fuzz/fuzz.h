/* What every libFuzzer target needs. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the run, so that libFuzzer keeps the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())
