#include "agent/core/system.h"
#include "agent/events/cpu_account.h"

HANDLER_DATA CpuAccount cpu_account;
