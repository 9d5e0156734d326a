#include <click/config.h>
#include "dropprivileges.hh"
#include <linux/capability.h>
#include <unistd.h>
#include "../base/support.hh"
#include "base/process/privileges.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::to_std;

namespace {

constexpr uint64_t bit(int capability) {
    return uint64_t{1} << capability;
}

} // namespace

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
        _kept |= bit(capabilities[choice]);
    if (user.empty())
        return group.empty() ? 0 : errh->error("GROUP needs a USER");
    return weir::host::guarded(errh,
                               [&] { _identity = weir::identity_of(to_std(user), to_std(group)); });
}

uint64_t DropPrivileges::needed_by_root() const {
    const auto graph_has = [this](const char *class_name) {
        return !weir::host::elements_of<Element>(*this, class_name).empty();
    };
    return bit(CAP_DAC_OVERRIDE) | bit(CAP_NET_RAW) |
           (graph_has("ServeMetrics") || graph_has("FromClients") ? bit(CAP_NET_BIND_SERVICE) : 0) |
           (graph_has("ToSnort") ? bit(CAP_CHOWN) : 0);
}

int DropPrivileges::initialize(ErrorHandler *errh) {
    const bool stays_root = !_identity && geteuid() == 0;
    const uint64_t kept = _kept | (stays_root ? needed_by_root() : 0);
    return weir::host::guarded(errh, [&] { weir::drop_privileges(_identity, kept); });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DropPrivileges)
