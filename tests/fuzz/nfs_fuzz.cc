// The proxy's RPC framer and its cache of NFS.
// Instruments: lib/proxy/core/exchange.cc lib/proxy/pool/forward.cc lib/proxy/stream/relay.cc
// Instruments: lib/proxy/message/session.cc lib/proxy/nfs/cache.cc
#include <set>

#include "proxy/message/protocol.hh"
#include "proxy/message/rpc_framer.hh"
#include "proxy/nfs/nfs_stage.hh"
#include "proxy_script.hh"

namespace weir::fuzz {
namespace {

using namespace proxy;
using nfs::Procedure;

constexpr uint32_t last_fragment = 1U << 31;

class Recorder final : public Stage<> {
  public:
    Step request(Exchange &x, NoState &) override {
        calls.push_back(x.head<RequestMessage>().bytes.text());
        ++open_count;
        return Step::next();
    }
    void done(Exchange &, NoState &) override { --open_count; }

    std::vector<std::string> calls;
    int open_count = 0;
};

std::shared_ptr<Protocol> rpc() {
    return std::make_shared<MessageProtocol>([] { return std::make_unique<RpcFramer>(); });
}

/// The whole records of a stream. It shares no code with the framer.
std::vector<std::string> records_in(std::string_view stream) {
    std::vector<std::string> records(1);
    for (XdrReader in(stream);;) {
        const uint32_t mark = in.word();
        records.back() += in.fixed(mark & ~last_fragment);
        if (in.overran())
            break;
        if ((mark & last_fragment) != 0)
            records.emplace_back();
    }
    records.pop_back();
    return records;
}

std::string record(std::string_view message) {
    return XdrWriter().word(last_fragment | message.size()).fixed(message).bytes;
}

/// The records that the proxy has written, each of which must be whole and in one fragment.
std::vector<std::string> written_to(const Peer &peer) {
    std::vector<std::string> records = records_in(peer.received);
    std::string again;
    for (const std::string &message : records)
        again += record(message);
    EXPECT_EQ(again, peer.received);
    return records;
}

void check_script(const std::vector<Move> &moves) {
    const auto recorder = std::make_shared<Recorder>();
    const auto cache = std::make_shared<nfs::Cache>(nfs::Cache::min_capacity, 10 * second);
    Rig rig(rpc(), {recorder, std::make_shared<NfsStage>(cache)});

    play(rig, moves);

    EXPECT_EQ(recorder->open_count, 0);
    std::multiset<std::string> calls;
    for (const Peer &client : rig.clients) {
        std::multiset<std::string> xids;
        for (const std::string &call : records_in(client.sent)) {
            calls.insert(call);
            xids.insert(call.substr(0, 4));
        }
        for (const std::string &reply : written_to(client))
            EXPECT_FALSE(xids.extract(reply.substr(0, 4)).empty()) << "a reply without a call";
    }
    for (const Peer &server : rig.network.peers)
        for (const std::string &call : written_to(server))
            EXPECT_FALSE(calls.extract(call).empty()) << "a call that was changed or repeated";
}

std::vector<std::string> calls_in(std::string_view stream, size_t piece) {
    const auto recorder = std::make_shared<Recorder>();
    Rig rig(rpc(), {recorder});
    Peer &client = rig.accept();
    for (size_t at = 0; at < stream.size() && client.channel; at += piece) {
        client.send(stream.substr(at, piece));
        rig.run();
    }
    return recorder->calls;
}

std::string call(uint32_t xid, Procedure procedure, const XdrWriter &arguments) {
    XdrWriter out;
    out.word(xid).word(0).word(2).word(100003).word(3).word(static_cast<uint32_t>(procedure));
    out.word(1).opaque(XdrWriter().word(0).opaque("").word(7).word(7).word(0).bytes).hyper(0);
    return from_client(record(out.fixed(arguments.bytes).bytes));
}

std::string reply(uint32_t xid, const XdrWriter &results) {
    XdrWriter out;
    out.word(xid).word(1).word(0).hyper(0).word(0).word(0);
    return from_server(record(out.fixed(results.bytes).bytes));
}

std::string attributes(uint32_t type, uint64_t size) {
    std::string bytes = XdrWriter().word(type).word(0644).word(1).word(7).word(7).hyper(size).bytes;
    bytes.resize(nfs::Attributes::wire_size);
    return bytes;
}

} // namespace

std::vector<std::string> seeds() {
    using Xdr = XdrWriter;
    const std::string folder = attributes(2, 0);
    const std::string file = attributes(1, 4);
    // The second call can be answered from the reply to the first.
    const auto twice = [](Procedure procedure, const Xdr &arguments, const Xdr &results) {
        return call(1, procedure, arguments) + reply(1, results) + call(2, procedure, arguments);
    };
    const Xdr name = Xdr().opaque("d").opaque("name");
    const Xdr range = Xdr().opaque("f").hyper(0).word(4);
    const std::string lookup =
        twice(Procedure::lookup, name, Xdr().opaque("f").optional(file).optional(folder));
    return {
        twice(Procedure::getattr, Xdr().opaque("f"), Xdr().fixed(file)) + step(Deed::wait, 5),
        twice(Procedure::access, Xdr().opaque("f").word(63), Xdr().optional(file).word(13)),
        twice(Procedure::read, range, Xdr().optional(file).word(4).word(1).opaque("data")),
        lookup + call(3, Procedure::remove, name) + reply(3, Xdr().word(0).optional(folder)),
        lookup + call(3, Procedure::rename, name) + step(Deed::reset, newest_server),
        call(1, Procedure::create, name) +
            reply(1,
                  Xdr().word(1).opaque("f").optional(attributes(1, 0)).word(0).optional(folder)) +
            call(2, Procedure::write, Xdr(range).word(2).opaque("data")) +
            reply(2, Xdr().word(0).optional(file).word(4).word(2).hyper(9)) +
            call(3, Procedure::commit, range) + call(4, Procedure::read, range),
        from_client(Xdr().word(4).word(1).bytes) + from_client(record(Xdr().word(0).bytes)) +
            step(Deed::end, 0) + reply(1, Xdr()),
    };
}

void run(std::string_view input) {
    const uint64_t memory_before = fake::memory_beside_blocks();
    const std::vector<Move> moves = moves_in(input);

    check_script(moves);
    const std::string stream = first_stream(moves);
    EXPECT_EQ(calls_in(stream, stream.size()), calls_in(stream, 1 + input.size() % 23));

    EXPECT_EQ(fake::memory_beside_blocks(), memory_before);
}

} // namespace weir::fuzz
