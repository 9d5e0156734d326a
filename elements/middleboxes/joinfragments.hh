#ifndef WEIR_JOINFRAGMENTS_HH
#define WEIR_JOINFRAGMENTS_HH
#include <memory>
#include <mutex>
#include "apps/middlebox/fragments.hh"
#include "relayelement.hh"
CLICK_DECLS

/*
=c

JoinFragments([I<keywords>])

=s flow

holds IP fragments back until their datagram is whole

=d

Takes Ethernet frames, and passes each fragmented IPv4 or IPv6 datagram on as one frame. A chain
behind it can then drop or edit the whole datagram, which it cannot do with pieces. Other frames pass
at once. A datagram is dropped if its pieces are malformed or disagree, if they do not all come in
time, or if it is evicted. The chain behind this element then raises the error C<bad_fragment>,
C<fragment_conflict>, C<fragment_timeout> or C<fragment_evicted>.

The extra packets annotation of each packet is set to its number of pieces less one, for SplitFragments.

Keyword arguments are:

=over 8

=item TIMEOUT

How long to wait for the rest of a datagram, by the system's clock. Default is 30s.

=item MEMORY

The cap for stored fragments. The oldest datagram is evicted first. Default is the FRAGMENT_MEMORY of
the chain.

=back

=h joined read-only

The number of datagrams that were put together.

=h lost read-only

The number that were malformed, disagreed, timed out or were evicted, as of the last packet.

=e

  ... -> JoinFragments -> FlowClassifier -> ... -> SplitFragments -> ...

=a

SplitFragments, Firewall, FlowNAT
*/
class JoinFragments : public RelayElement {
  public:
    const char *class_name() const override { return "JoinFragments"; }
    const char *port_count() const override { return PORTS_1_1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

  private:
    void relay(int port, Packet *packet, Outputs &outputs) override;
    /// Runs `job` under the lock, and then reports the datagrams that the joiner has given up.
    void with_joiner(const std::function<void()> &job);

    weir::Time _timeout = 30 * weir::second;
    uint64_t _memory = 0;
    std::atomic<weir::Time> _next_expiry{weir::never};
    std::mutex _mutex; ///< only fragments take it
    std::unique_ptr<weir::apps::middlebox::Joiner> _joiner;
    Tally _joined{0};
    Tally _lost{0};
};

CLICK_ENDDECLS
#endif
