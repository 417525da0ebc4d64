#include "daemon/server/commands/table.h"

#include "daemon/server/commands/allocate.h"
#include "daemon/server/commands/cancel.h"
#include "daemon/server/commands/copy.h"
#include "daemon/server/commands/info.h"
#include "daemon/server/commands/locks.h"
#include "daemon/server/commands/names.h"
#include "daemon/server/commands/prepare.h"
#include "daemon/server/commands/run.h"
#include "daemon/server/commands/share.h"

const struct handler *const command_handlers[] = {
    [COMMAND_RUN] = &run_handler,        [COMMAND_DESCRIBE] = &describe_handler,
    [COMMAND_ALLOC] = &allocate_handler, [COMMAND_RESERVE] = &allocate_handler,
    [COMMAND_SHARE] = &share_handler,    [COMMAND_WRITE] = &copy_handler,
    [COMMAND_READ] = &copy_handler,      [COMMAND_TRANSFER] = &copy_handler,
    [COMMAND_FREE] = &free_handler,      [COMMAND_PUBLISH] = &publish_handler,
    [COMMAND_OPEN] = &open_handler,      [COMMAND_REMOVE] = &remove_handler,
    [COMMAND_LIST] = &list_handler,      [COMMAND_CANCEL] = &cancel_handler,
    [COMMAND_HELLO] = &hello_handler,    [COMMAND_STATUS] = &status_handler,
    [COMMAND_LOCK] = &lock_handler,      [COMMAND_UNLOCK] = &unlock_handler,
    [COMMAND_STOP] = &stop_handler,      [COMMAND_PREPARE] = &prepare_handler,
};
