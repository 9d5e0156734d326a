#include "base/process/privileges.hh"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <system_error>

#include "base/process/threads.hh"

namespace weir::base {
namespace {

// For `restrict_thread`, which runs in a signal handler.
std::atomic<uint64_t> kept_capabilities;

/// The capabilities of the calling thread.
struct Capabilities {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3]{};

    Capabilities() { syscall(SYS_capget, &header, words); }
    bool any() const { return (words[0].permitted | words[1].permitted) != 0; }
    bool apply() { return syscall(SYS_capset, &header, words) == 0; }
};

bool restrict_thread() {
    Capabilities capabilities;
    uint64_t kept = kept_capabilities;
    for (__user_cap_data_struct &word : capabilities.words) {
        word.effective = word.permitted &= kept;
        word.inheritable = 0; // which empties the ambient set too
        kept >>= 32;
    }
    return capabilities.apply() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool is_already(const Identity &identity) {
    return getuid() == identity.user && geteuid() == identity.user && getgid() == identity.group &&
           getegid() == identity.group;
}

/// The C library applies these calls to every thread.
void become(const Identity &identity, bool keeps_capabilities) {
    if (keeps_capabilities)
        on_every_thread([] { return prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0; },
                        "cannot keep capabilities");
    if (setgroups(identity.groups.size(), identity.groups.data()) != 0 ||
        setresgid(identity.group, identity.group, identity.group) != 0 ||
        setresuid(identity.user, identity.user, identity.user) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot change user and group");
}

} // namespace

void drop_privileges(const std::optional<Identity> &identity, uint64_t kept) {
    if (!identity && !Capabilities().any())
        return;
    // The process already has this identity after a hot-swap, or if a service manager set it.
    if (identity && !is_already(*identity))
        become(*identity, kept != 0);
    kept_capabilities = kept;
    on_every_thread(restrict_thread, "cannot drop capabilities");
}

} // namespace weir::base
