#ifndef WEIR_FLOWACCOUNT_HH
#define WEIR_FLOWACCOUNT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "apps/abacus/account.hh"
CLICK_DECLS

/*
=c

FlowAccount(EVENT [, I<keywords> HOOK, ARREARS])

=s flow

keeps a bill for each flow

=d

Counts the events of each flow, and their bytes in each direction. Under C<data> and C<rexmit> those
are the captured stream bytes. Under any other event they are the length of the IP datagram that
caused it, headers included.

The bill lasts until the flow ends, even if the account is unsubscribed before. FlowLog's WITH and an
EventFilter read it as C<events>, C<bytes>, C<bytes_toserver> and C<bytes_toclient>.

Keyword arguments are:

=over 8

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=item ARREARS

Boolean. For an account under C<packet> that takes over from one under C<data>. If true, it also bills
the stream bytes that were sent before it was subscribed and are delivered after, such as those behind
a hole. Neither account would have them otherwise. Default is false.

=back

=h count read-only

The number of events, over all flows.

=h bytes read-only

The sum of all bills.

=e

  goodput :: FlowAccount(all.data);
  FlowLog(all.end, bills.json, WITH goodput);

=a

FakeRexmit, FlowLog, EventFilter
*/
class FlowAccount : public EventElement {
  public:
    const char *class_name() const override { return "FlowAccount"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override;
    void declare(weir::Subscription &subscription) const override;
    std::vector<std::string> fields() const override { return weir::apps::Account::fields(); }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &FlowAccount::_totals);
    }

  private:
    bool _arrears = false;
    weir::host::PerEngine<weir::apps::Account::Totals> _totals;
};

CLICK_ENDDECLS
#endif
