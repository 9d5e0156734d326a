#ifndef WEIR_DROPPRIVILEGES_HH
#define WEIR_DROPPRIVILEGES_HH
#include <click/element.hh>
#include <optional>
#include "base/process/accounts.hh"
CLICK_DECLS

/*
=c

DropPrivileges([USER, I<keywords>])

=s control

gives up root once the devices are open

=d

Changes the process's user and groups, and takes every capability from every thread, after devices
have been opened and before any packet is read. No program that the process might run can gain
privileges either. If any of that fails, the run does not start.

Logs, stream directories and sockets are made afterwards. So they belong to the new user, and one
that could not be made again after a rotation stops the run at its start.

Keyword arguments are:

=over 8

=item USER

A name or a number. The process gets that user's groups, as at a login. Without it, the user stays the
same, and only the capabilities go. Root then keeps those that it may still need: C<dac_override>,
for files in other users' folders; C<net_raw>, to open an interface again; C<net_bind_service>, if
the graph has a ServeMetrics; and C<chown>, if it has a ToSnort.

=item GROUP

A name or a number. Default is the user's own group.

=item KEEP

A capability to keep: C<net_raw>, C<net_admin> or C<net_bind_service>. Give it once for each. It is
for a hot-swap that opens further devices, or an interface that is removed and made again.

=back

=e

  FromDevice(eth0, SNAPLEN 65535) -> FlowClassifier(CLOCK wall) -> all :: EventDispatcher -> Discard;
  FlowLog(all.end, /var/log/weir/flows.json);
  DropPrivileges(weir);

=a

FlowClassifier, ToInterface
*/
class DropPrivileges : public Element {
  public:
    DropPrivileges() { in_batch_mode = BATCH_MODE_NO; }

    const char *class_name() const override { return "DropPrivileges"; }
    const char *port_count() const override { return PORTS_0_0; }
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

  private:
    uint64_t needed_by_root() const;

    std::optional<weir::Identity> _identity;
    uint64_t _kept = 0;
};

CLICK_ENDDECLS
#endif
