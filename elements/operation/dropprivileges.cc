#include <click/config.h>
#include "dropprivileges.hh"
#include <linux/capability.h>
#include "../base/support.hh"
#include "process/privileges.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::to_std;

int DropPrivileges::configure(Vector<String> &conf, ErrorHandler *errh) {
    static constexpr int capabilities[] = {CAP_NET_RAW, CAP_NET_ADMIN, CAP_NET_BIND_SERVICE};
    String user;
    String group;
    Vector<int> choices;
    if (Args(conf, this, errh)
            .read_p("USER", user)
            .read("GROUP", group)
            .read_all("KEEP", ChoiceArg{{"net_raw", "net_admin", "net_bind_service"}}, choices)
            .complete() < 0)
        return -1;
    for (const int choice : choices)
        _kept |= uint64_t{1} << capabilities[choice];
    if (user.empty())
        return group.empty() ? 0 : errh->error("GROUP needs a USER");
    return weir::host::guarded(errh,
                               [&] { _identity = weir::identity_of(to_std(user), to_std(group)); });
}

int DropPrivileges::initialize(ErrorHandler *errh) {
    return weir::host::guarded(errh, [&] { weir::drop_privileges(_identity, _kept); });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DropPrivileges)
