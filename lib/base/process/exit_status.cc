#include "base/process/exit_status.hh"

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace weir::base {
namespace {

// Click takes its exit status from the command line alone, so a package has only this way.
void exit_with_failure() {
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
}

} // namespace

void fail_at_exit() {
    static std::once_flag once;
    std::call_once(once, [] { std::atexit(exit_with_failure); });
}

} // namespace weir::base
