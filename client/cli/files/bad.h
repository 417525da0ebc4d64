/* The command's usual failure: something is wrong with what the user gave it. */
#ifndef CLI_FILES_BAD_H
#define CLI_FILES_BAD_H

#include "proto/error.h"

#define BAD(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)

#endif
