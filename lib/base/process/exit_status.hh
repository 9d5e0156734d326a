// The exit status of a process that a host runs.
#pragma once

#include "weir/namespaces.hh"

namespace weir::base {

/// Makes the process exit with status 1, whenever it ends. Any thread may call it.
void fail_at_exit();

} // namespace weir::base
