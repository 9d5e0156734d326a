// Every generated stack, and the runtime under them. part.mk adds their C++.
// Instruments: lib/engine/layers/[!s]*.cc lib/engine/layers/se*.cc
// Instruments: lib/engine/tcp/*.cc lib/engine/core/*.cc lib/engine/flow/*.cc
// Instruments: tests/fuzz/null_ciphers.cc
#include <set>

#include "engine/layers/flow_data.hh"
#include "engine/layers/layer_detail.hh"
#include "stack_seeds.hh"
#include "support.hh"

extern "C" const weir::layers::Stack tcpip_stack, gtp_stack, pptp_stack, quic_stack, sctp_stack,
    tftp_stack, mixed_stack;

namespace weir::fuzz {
namespace {

using namespace samples;

const layers::Stack *const stacks[] = {&tcpip_stack, &gtp_stack,  &pptp_stack, &quic_stack,
                                       &sctp_stack,  &tftp_stack, &mixed_stack};
constexpr size_t settings_size = 10;

Options options_from(Tape &tape) {
    Options options = rig::with_tcp();
    options.stack = {std::shared_ptr<void>(), tape.one_of(stacks)};
    options.flows.capacity = tape.one_of({8, 3, 2, 1});
    options.flows.forwarding = tape.one_of({false, true});
    options.flows.active_timeout = tape.one_of<Time>({0, 100 * second});
    options.decode.fragment_memory = tape.one_of<uint64_t>({1 << 16, 1000});
    TcpOptions &tcp = options.tcp.emplace();
    tcp.reassemble = tape.one_of({true, true, true, false});
    tcp.depth = tape.one_of<uint64_t>({0, 0, 5, 200});
    tcp.hold = tape.one_of<uint64_t>({tcp.hold, 1, 100});
    tcp.holes = tape.one_of<uint32_t>({tcp.holes, 1});
    tcp.memory = tape.one_of<uint64_t>({mebibyte, 4096});
    return options;
}

/// A frame's link type, time since the last, bytes cut from its end, verdict, size and bytes.
Data step(const Data &frame) {
    return Data(5, 0) + u16(frame.size()) + frame;
}

/// Copies all that each event points to into `transcript`, so that ASan sees every byte read.
class Reader final : public Subscriber, Fields {
  public:
    struct Shared {
        std::string transcript;
        std::set<uint64_t> open;
        uint8_t verdict = 0; ///< for the current frame: which, and at which kind of event
    };

    Reader(const Options &options, Shared &shared)
        : _stack(*options.stack), _data(*options.layer_data), _shared(shared) {}

    void handle(const Event &event, Control &control) override {
        read(event.chunk.bytes);
        if (event.packet)
            read(*event.packet, event.flow != nullptr);
        if (const auto *detail = event.detail_as<layers::LayerDetail>())
            detail->describe(*this);
        if (event.flow)
            follow(event);
        if (_shared.verdict % 16 == static_cast<unsigned>(event.kind))
            decide(event, control);
    }

  private:
    void read(Bytes bytes) { _shared.transcript.append(bytes.text()); }
    void read(const Packet &packet, bool is_decoded) {
        read(packet.frame.bytes);
        if (is_decoded)
            for (const Bytes part : {packet.ip, packet.transport, packet.payload})
                read(part);
    }

    void follow(const Event &event) {
        const uint64_t serial = event.flow->serial;
        if (event.kind == EventKind::start)
            _shared.open.insert(serial);
        if (event.kind != EventKind::end)
            return;
        _shared.open.erase(serial);
        EXPECT_TRUE(_ended.insert(serial).second) << "a flow ended twice";
        for (const layers::LayerInfo &layer : _stack.layers) {
            layers::LayerDetail flow;
            flow.layer = &layer;
            flow.flow_data = _data.of(event.slot);
            layers::schema_of(layer).describe(flow, *this);
        }
    }

    void decide(const Event &event, Control &control) const {
        switch (_shared.verdict / 16) {
        case 1:
            return control.drop_packet();
        case 2:
            return control.block_flow();
        case 3:
            return control.end_flow();
        case 4:
            return control.ignore_flow();
        case 5:
            return control.ignore_side(event.direction);
        default:
            return;
        }
    }

    void number(std::string_view, uint64_t) override {}
    void flag(std::string_view, bool) override {}
    void text(std::string_view, std::string_view value) override { _shared.transcript += value; }

    const layers::Stack &_stack;
    const layers::FlowData &_data;
    Shared &_shared;
    std::set<uint64_t> _ended;
};

} // namespace

std::vector<std::string> seeds() {
    const std::vector<Frames> conversations[std::size(stacks)] = {
        {reordered_tcp(), fragments(hosts4), fragments(hosts6)},
        {in_gtp(reordered_tcp()), in_gtp(fragments(hosts6))},
        {pptp()},
        {quic()},
        {sctp()},
        {tftp()},
        {in_gtp(reordered_tcp()), in_gtp(fragments(hosts4)), pptp(), sctp()}};
    std::vector<std::string> inputs;
    for (size_t stack = 0; stack < std::size(stacks); ++stack) {
        for (const Frames &conversation : conversations[stack]) {
            inputs.push_back(u8(stack) + Data(settings_size - 1, 0));
            for (const Data &frame : conversation)
                inputs.back() += step(frame);
        }
    }
    return inputs;
}

void run(std::string_view input) {
    Tape tape(input);
    const Options options = options_from(tape);
    Reader::Shared shared;
    Subscription subscription;
    subscription.events = every_event();
    subscription.make = [&](const Options &own) { return std::make_unique<Reader>(own, shared); };
    Plan plan;
    plan.add(plan.add(Scope()), subscription);
    Engine engine(options, plan);

    uint64_t count = 0;
    for (Time now = rig::epoch; !tape.empty(); ++count) {
        const uint16_t link = tape.u16() ^ link_type::ethernet;
        now += tape.one_of<Time>({millisecond, 0, 2 * second, 70 * second, 8000 * second});
        const size_t cut = tape.u8();
        shared.verdict = tape.u8();
        // Memory of its own, so that ASan sees any use of it after its turn.
        const std::string_view given = tape.take(tape.u16());
        const std::vector<uint8_t> bytes(given.begin(), given.end());
        Frame frame{{bytes.data(), bytes.size()}, now, static_cast<uint32_t>(bytes.size() + cut)};
        frame.link = link;
        Outcome outcome;
        engine.process(&frame, &outcome, 1);
        EXPECT_LE(engine.counters().active, options.flows.capacity);
    }
    engine.finish();
    EXPECT_TRUE(shared.open.empty()) << "a flow never ended";
    EXPECT_EQ(engine.counters().packets, count);
    EXPECT_EQ(engine.counters().active, 0U);
    EXPECT_EQ(engine.counters().held_memory, 0U);
}

} // namespace weir::fuzz
