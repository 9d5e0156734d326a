// The link to Snort: any frame going in, and any reply or scribble in the rings coming back.
// Instruments: lib/io/snort/la*.cc lib/io/snort/link.cc lib/io/snort/session.cc
// Instruments: lib/io/snort/framing.cc lib/io/snort/outer_headers.cc lib/io/snort/attachment.cc
#include <fmt/format.h>

#include <list>

#include "../unit/decode_frames.hh"
#include "io/snort/attachment.hh"
#include "io/snort/link.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace io;

using namespace frames;
using namespace snort;

enum Step : uint8_t { submit, answer, scribble, come_or_go, announce, step_count };

/// A graph and its Snort. DPDK's pools are slow to make, so it lasts from one input to the next.
class Pair final : Sink {
  public:
    Pair(Metadata metadata, bool offload, Fail fail)
        : _options(options_with(metadata, offload, fail)), _link(_options, *this) {}

    void play(Tape &tape) {
        attach(tape.u8());
        while (!tape.empty()) {
            take_step(tape);
            _link.poll();
            EXPECT_EQ(_link.counters().in_flight(), _packets.size());
        }
        leave();
        EXPECT_TRUE(_packets.empty());
        EXPECT_EQ(_link.count_in_flight() + _link.buffers_in_use(), 0U);
    }

  private:
    using Buffer = std::vector<uint8_t>;

    static LinkOptions options_with(Metadata metadata, bool offload, Fail fail) {
        LinkOptions options;
        options.socket = fmt::format("{}weir-fuzz-{}-{}", testing::TempDir(), getpid(),
                                     static_cast<int>(metadata));
        options.metadata = metadata;
        options.offload = offload;
        options.fail = fail;
        options.capacity = 16;
        options.timeout = 3600 * second;
        options.flow_slots = 2;
        return options;
    }

    void take_step(Tape &tape) {
        switch (tape.u8() % step_count) {
        case submit:
            return offer(tape);
        case answer:
            return reply(tape);
        case scribble:
            return overwrite(tape);
        case come_or_go:
            return _snort ? leave() : attach(tape.u8());
        default:
            return _link.announce(Flow{}, tape.u8() & 1);
        }
    }

    void attach(uint8_t bits) {
        Hello hello;
        hello.ring_layout = Channel::ring_layout;
        hello.is_inline = bits & 1;
        hello.wants_flow_notes = bits & 2;
        _snort = Attachment::call(socket_address(_options.socket), hello);
        _link.serve();
        ASSERT_TRUE(_snort->listen() && _snort->is_complete());
        _handles = {0};
        _scribbled = false;
    }
    void leave() {
        _snort.reset();
        _link.serve();
        _link.poll();
    }

    void offer(Tape &tape) {
        const uint8_t bits = tape.u8();
        const uint16_t link = tape.u16();
        const std::string_view bytes = tape.take(tape.u8());
        Buffer &buffer = _packets.emplace_back(bytes.begin(), bytes.end());
        Offer offer;
        offer.packet = &buffer;
        offer.frame = {
            {buffer.data(), buffer.size()}, _now += second, uint32_t(bytes.size()), link};
        offer.flow = FlowId{uint64_t{bits & 3U} << 27};
        offer.direction = bits & 4 ? to_client : to_server;
        offer.in_flow = !(bits & 8);
        offer.skip = bits & 16;
        _link.submit(offer);
    }

    /// Replies name a handle by its distance from one that Snort was given.
    void reply(Tape &tape) {
        if (!_snort)
            return;
        Requests requests(false);
        const unsigned count = _scribbled ? 0 : _snort->channel().receive(requests);
        for (unsigned i = 0; i < count; ++i) {
            std::memset(
                _snort->bytes_at(requests.descriptor(i).offset, requests.descriptor(i).length), 0,
                requests.descriptor(i).length);
            _handles.push_back(requests.descriptor(i).handle);
        }
        const uint32_t handle = _handles[tape.u8() % _handles.size()];
        const auto distance = static_cast<int16_t>(tape.u16());
        const auto verdict = static_cast<Verdict>(tape.u8());
        const uint32_t high = tape.u8();
        const Reply reply{handle + distance, verdict, (high << 16 | tape.u16()) & 0xff'ffff};
        if (!_scribbled)
            _snort->channel().send(&reply, 1);
    }

    /// After this, Snort's own view of the rings is of no use.
    void overwrite(Tape &tape) {
        const size_t at = tape.u16() * size_t{4} % Channel::file_size();
        const std::string_view bytes = tape.take(tape.u8()).substr(0, Channel::file_size() - at);
        if (_snort)
            bytes.copy(reinterpret_cast<char *>(&_snort->channel().signals()) + at, bytes.size());
        _scribbled = true;
    }

    std::list<Buffer>::iterator find(void *packet) {
        const auto found = std::find_if(_packets.begin(), _packets.end(),
                                        [&](Buffer &buffer) { return &buffer == packet; });
        EXPECT_NE(found, _packets.end()) << "the link does not hold this packet";
        return found;
    }
    void finish(void *packet, Fate, Verdict) override { _packets.erase(find(packet)); }
    void *replace(void *packet, uint32_t offset, Bytes bytes) override {
        EXPECT_LE(offset + bytes.size, find(packet)->size());
        return packet;
    }
    void inject(void *cause, Bytes frame, bool) override {
        find(cause);
        EXPECT_TRUE(frame.size >= 14 && frame.size <= max_frame);
    }
    void report(const std::string &) override {}

    LinkOptions _options;
    Link _link;
    std::unique_ptr<Attachment> _snort;
    std::list<Buffer> _packets;
    std::vector<uint32_t> _handles;
    bool _scribbled = false;
    Time _now = 0;
};

Data offered(const Data &frame, uint16_t link = link_type::ethernet) {
    return u8(submit) + u8(0) + u16(link) + u8(frame.size()) + frame;
}
Data answered(uint8_t packet, Verdict verdict) {
    return u8(answer) + u8(packet) + u16(0) + u8(static_cast<uint8_t>(verdict)) + u8(0) + u16(20);
}

} // namespace

std::vector<std::string> seeds() {
    const Data segment = tcp("hello", 40000, 80, hex("0101080a 00000001 00000002"));
    const Data datagram = ip(hosts4, protocol::tcp, with_checksum(hosts4, protocol::tcp, segment));
    const Data packets = offered(ethernet(datagram)) + offered(hello(hosts6), link_type::raw_ip) +
                         offered(over_udp(53, "hello")) + u8(announce) + u8(0);
    std::vector<std::string> inputs;
    for (uint8_t verdict = 0; verdict <= static_cast<uint8_t>(Verdict::inject_reverse); ++verdict)
        inputs.push_back(u8(verdict) + u8(1) + packets + answered(2, Verdict{verdict}) +
                         answered(1, Verdict{verdict}) + offered(over_udp(53, "again")));
    // The counters of the ring of replies.
    const size_t counters = Channel::file_size() / 2 + 2 * getpagesize();
    inputs.push_back(u16(3) + packets + u8(scribble) + u16(counters / 4) + u8(8) +
                     hex("02000000 02000000") + u8(come_or_go) + u8(come_or_go) + u8(0));
    return inputs;
}

void run(std::string_view input) {
    static Pair pairs[] = {{Metadata::off, false, Fail::closed},
                           {Metadata::checked, true, Fail::open},
                           {Metadata::thesis, true, Fail::closed}};
    Tape tape(input);
    pairs[tape.u8() % std::size(pairs)].play(tape);
}

} // namespace weir::fuzz
