// EventFilter's expressions, each tried on the events of a short run.
// Instruments: lib/detect/expression/*.cc lib/base/ip_address.cc lib/base/quantity.cc
#include "../unit/engine_rig.hh"
#include "detect/expression/expression.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace detect;

/// What `peer.NAME` names.
struct Peer final : Subscriber {
    void handle(const Event &, Control &) override {}
    void describe(uint32_t, Fields &fields) const override {
        fields.number("rtt_us", 250);
        fields.flag("sure", true);
        fields.text("name", "a b.c");
    }
};

std::optional<Expression> parse(std::string_view text) {
    expression::Environment environment;
    environment.peer = [](const std::string &) {
        return expression::Environment::Peer{0, {"rtt_us", "sure", "name"}};
    };
    try {
        return Expression(text, environment);
    } catch (const std::invalid_argument &) {
        return std::nullopt;
    }
}

} // namespace

std::vector<std::string> seeds() {
    std::vector<std::string> texts = {
        "server_port in {80, 0x1bb, 8000..8999} and not (syn or proto != udp)",
        "ip in {10.0.0.0/8, 2001:db8::/32} && bytes >= 1.5MB || !(age < 250us)",
        "app_proto not contains 'a b' or pkts_toserver > pkts_toclient or reason == timeout",
        "peer.rtt_us <= 1ms and peer.sure == true and peer.name not in {http, 'a b.c'}"};
    for (const expression::Field &field : expression::all_fields())
        texts.push_back(fmt::format("{0} == 1 or {0} != {0}", field.name));
    return texts;
}

void run(std::string_view input) {
    const std::optional<Expression> expression = parse(input);
    if (!expression)
        return;
    Plan plan;
    Subscription peer;
    peer.events = EventKind::start;
    peer.make = [](const Options &) { return std::make_unique<Peer>(); };
    const std::vector<NodeId> peers{plan.add(plan.add(Scope{}), peer)};
    plan.on(every_event(), [&](const Event &event, Control &control) {
        const Guard &guard = expression->guard();
        if (expression->holds({event, control, peers}) && guard.key) {
            EXPECT_TRUE(guard.low <= guard.key(event) && guard.key(event) <= guard.high);
        }
    });
    static const std::vector<frames::Data> traffic = {
        rig::Talk().syn(), rig::Talk().server(3, "late"), frames::ethernet(0x0806, "ARP"),
        frames::ethernet(frames::ip(frames::hosts6, protocol::icmp6, frames::icmp(128, 0)))};
    rig::Rig rig({}, rig::with_tcp(), plan);
    rig.send(traffic);
    rig.finish();
}

} // namespace weir::fuzz
