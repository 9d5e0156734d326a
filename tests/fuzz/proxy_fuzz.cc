// The proxy's HTTP/1 and HTTP/2, with its cache and its pool.
// Instruments: lib/proxy/core/exchange.cc lib/proxy/http/protocol.cc lib/proxy/pool/forward.cc
// Instruments: lib/proxy/cache/store.cc lib/proxy/stream/relay.cc
#include <map>
#include <set>

#include "proxy/cache/cache_stage.hh"
#include "proxy/http/protocol.hh"
#include "proxy_script.hh"

namespace weir::fuzz {
namespace {

using namespace proxy;
using proxy::Direction;
using namespace std::string_literals;

constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

struct Request {
    /// Without the fields that frame the body or concern the connection.
    std::string head;
    std::string body;
    bool is_complete = false;
    bool offers_upgrade = false;
    size_t number = 0;
};

struct Noted {
    Request *request = nullptr;
};

/// Notes each request as it goes to the pool, and gives it a field with its number.
class Recorder final : public Stage<Noted> {
  public:
    Step request(Exchange &x, Noted &noted) override {
        auto &request = x.head<HttpRequest>();
        noted.request = &requests.emplace_back();
        noted.request->head.append(request.method()).append(" ").append(request.target());
        noted.request->head.append(" HTTP/1.1\nHost: ").append(request.host()).append("\n");
        for (const Header &field : request.headers)
            noted.request->head.append(field.name).append(": ").append(field.value).append("\n");
        request.headers.add("Fuzz-Number", std::to_string(requests.size()));
        x.want_body(Direction::request);
        ++open_count;
        return Step::next();
    }
    Step body(Exchange &, Noted &noted, Direction, Slices &bytes, bool last) override {
        noted.request->body += bytes.text();
        noted.request->is_complete |= last;
        return Step::next();
    }
    void done(Exchange &, Noted &) override { --open_count; }

    std::deque<Request> requests;
    size_t open_count = 0;
};

/// Reads what a server was sent, and shares no code with the proxy. Like the most lenient servers,
/// it would end a line at a bare CR or LF, so it expects none.
class ServerParser {
  public:
    explicit ServerParser(std::string_view bytes) : _rest(bytes) {}

    std::optional<Request> next() {
        if (_rest.empty())
            return std::nullopt;
        Request request;
        const std::string first = line();
        EXPECT_EQ(std::count(first.begin(), first.end(), ' '), 2) << first;
        request.head = first + "\n";
        std::multiset<std::string> names;
        std::string length;
        for (std::string field; !(field = line()).empty();) {
            const size_t colon = field.find(": ");
            EXPECT_EQ(field.find_first_of(": \t"), colon) << field;
            std::string name = field.substr(0, colon);
            std::transform(name.begin(), name.end(), name.begin(), ::tolower);
            names.insert(name);
            if (name == "content-length")
                length = field.substr(colon + 2);
            else if (name == "transfer-encoding")
                EXPECT_EQ(field, "Transfer-Encoding: chunked");
            else if (name != "connection" && name != "upgrade")
                request.head += field + "\n";
        }
        EXPECT_EQ(names.count("host"), 1U);
        EXPECT_LE(names.count("content-length") + names.count("transfer-encoding"), 1U);
        const size_t number_at = request.head.rfind("Fuzz-Number: ");
        request.number = std::stoul(request.head.substr(request.head.find(' ', number_at)));
        request.head.resize(number_at);
        request.offers_upgrade = names.count("upgrade") != 0;
        request.is_complete = names.count("transfer-encoding") != 0
                                  ? take_chunks(request.body)
                                  : take(length.empty() ? 0 : std::stoull(length), request.body);
        return request;
    }

  private:
    /// The proxy writes no line in parts.
    std::string line() {
        const size_t end = _rest.find_first_of("\r\n\0"s);
        EXPECT_EQ(_rest.substr(end, 2), "\r\n");
        std::string text(_rest.substr(0, end));
        _rest.remove_prefix(end + 2);
        return text;
    }
    bool take(uint64_t size, std::string &body) {
        const std::string_view taken = _rest.substr(0, size);
        body += taken;
        _rest.remove_prefix(taken.size());
        return taken.size() == size;
    }
    bool take_chunks(std::string &body) {
        while (!_rest.empty()) {
            const uint64_t size = std::stoull(line(), nullptr, 16);
            EXPECT_TRUE(take(size, body));
            EXPECT_EQ(line(), "");
            if (size == 0)
                return true;
        }
        return false;
    }

    std::string_view _rest;
};

/// Returns the number of whole requests that the server has got.
size_t check_server(const Peer &server, const Recorder &recorder) {
    size_t count = 0;
    ServerParser parser(server.received);
    while (const std::optional<Request> got = parser.next()) {
        const Request &meant = recorder.requests.at(got->number - 1);
        EXPECT_EQ(got->head, meant.head);
        EXPECT_EQ(got->body, meant.body.substr(0, got->body.size()));
        if (got->offers_upgrade && server.sent.find(" 101") != std::string::npos)
            break;
        if (got->is_complete && !got->offers_upgrade) {
            EXPECT_EQ(got->body, meant.body);
        }
        count += got->is_complete;
    }
    return count;
}

void check_script(uint8_t options, const std::vector<Move> &moves) {
    HttpSettings http;
    http.max_head = (options & 1) != 0 ? 1024 : http.max_head;
    http.max_pipelined = http.max_streams = (options & 2) != 0 ? 2 : 16;
    PoolSettings pool;
    pool.pipeline = (options & 4) != 0 ? 4 : 1;
    pool.connections = (options & 8) != 0 ? 1 : pool.connections;
    pool.queue = 2;
    const auto recorder = std::make_shared<Recorder>();
    const auto cache =
        std::make_shared<CacheStage>(std::make_shared<CacheStore>(mebibyte), CacheSettings{256});
    Rig rig(std::make_shared<HttpProtocol>(http), {cache, recorder}, pool);

    play(rig, moves);

    EXPECT_EQ(recorder->open_count, 0U);
    for (const Peer &server : rig.network.peers)
        check_server(server, *recorder);
}

/// The whole requests of a stream that arrives in pieces of this size. Those of HTTP/1 are answered,
/// so that the next can start. Those of HTTP/2 are not, since its rules depend on a stream's state.
/// There is no result if an HTTP/2 stream is cut, since that also drops what came in the same piece.
std::optional<std::vector<std::string>> requests_in(std::string_view stream, size_t piece) {
    const auto recorder = std::make_shared<Recorder>();
    Rig rig(std::make_shared<HttpProtocol>(), {recorder});
    Peer &client = rig.accept();
    std::map<const Peer *, size_t> answered;
    const auto answer = [&] {
        bool has_answered = false;
        for (Peer &server : rig.network.peers)
            for (size_t count = server.channel ? check_server(server, *recorder) : 0;
                 answered[&server] < count; ++answered[&server], has_answered = true)
                server.send("HTTP/1.1 204 No Content\r\n\r\n");
        return has_answered;
    };
    for (size_t at = 0; at < stream.size() && client.channel; at += piece) {
        client.send(stream.substr(at, piece));
        rig.run();
    }
    const bool is_http2 = stream.substr(0, 16) == preface.substr(0, 16);
    if (is_http2 && (!client.channel || recorder->open_count != recorder->requests.size()))
        return std::nullopt;
    while (!is_http2 && answer())
        rig.run();

    std::vector<std::string> requests;
    for (const Request &request : recorder->requests)
        if (request.is_complete)
            requests.push_back(request.head + "\n" + request.body);
    return requests;
}

std::string frame(uint8_t type, uint8_t flags, uint8_t stream, const std::string &payload = "") {
    return std::string{0, 0, char(payload.size()), char(type), char(flags), 0, 0, 0, char(stream)} +
           payload;
}

std::string literal(const std::string &name, const std::string &value) {
    return "\0"s + char(name.size()) + name + char(value.size()) + value;
}

} // namespace

std::vector<std::string> seeds() {
    const std::string get = "GET /a/../b?c HTTP/1.1\r\nHost: x\r\nAccept: y\r\n";
    const std::string post = "POST /b?c HTTP/1.1\r\nHost: x\r\n";
    const std::string ok = "HTTP/1.1 200 OK\r\n";
    const std::string two_bytes = "Content-Length: 2\r\n\r\nhi";
    const std::string chunks = "Transfer-Encoding: chunked\r\n\r\n2;a=b\r\nhi\r\n0\r\nA: b\r\n\r\n";
    const std::string upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\n\r\n";
    const std::string storable =
        ok + "Cache-Control: max-age=5, stale-if-error=60\r\nETag: \"1\"\r\n" +
        "Last-Modified: Tue, 14 Nov 2023 00:00:00 GMT\r\n" + "Vary: Accept\r\n" + two_bytes;
    const std::string start = std::string(preface) + frame(4, 0, 0) + frame(4, 1, 0);
    const std::string get2 = "\x82\x86\x84\x01\x01x" + literal("cookie", "a=b");
    const std::string post2 = "\x83\x86\x84\x01\x01x";
    return {
        from_client(get + "\r\n") + from_server(ok + chunks) + from_client(post + two_bytes) +
            from_server("HTTP/1.0 200 OK\r\n\r\nhi") + step(Deed::end, newest_server),
        from_client(post + "Expect: 100-continue\r\n" + chunks.substr(0, 30)) +
            from_client(chunks.substr(30)) + from_server("HTTP/1.1 103 Hints\r\nLink: a\r\n\r\n") +
            from_server("HTTP/1.1 201 Made\r\nLocation: /a\r\n" + two_bytes),
        from_client(get + "\r\n") + from_client(get + "\r\n", 1) + from_server(storable) +
            from_client(get + "Range: bytes=0-0\r\nIf-Range: \"1\"\r\n\r\n") + step(Deed::wait, 4) +
            from_client(get + "If-None-Match: \"2\"\r\nCache-Control: max-stale=0\r\n\r\n") +
            from_server("HTTP/1.1 304 Not Modified\r\nETag: \"1\"\r\nAge: 1\r\n\r\n"),
        "\x0c" + from_client("HEAD http://x/1 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n") +
            from_client(get + "\r\nGET /2 HTTP/1.1\r\nHost: x\r\n\r\n", 1) +
            step(Deed::reset, newest_server) + from_server(ok + two_bytes + ok + two_bytes) +
            step(Deed::stall, 1) + step(Deed::drain, 1) + step(Deed::refuse, 0),
        from_client(get + upgrade) + from_server("HTTP/1.1 101 Go\r\n" + upgrade + "pong") +
            from_client("ping") + step(Deed::end, 0),
        from_client(start + frame(1, 5, 1, get2) + frame(1, 5, 3, get2)) + from_server(storable) +
            from_client(frame(8, 0, 0, "\0\0\1\0"s) + frame(6, 0, 0, "12345678")),
        from_client(start + frame(1, 0, 1, post2) +
                    frame(9, 4, 1, literal("content-length", "2"))) +
            from_client(frame(0, 1, 1, "hi")) + from_server(ok + chunks) +
            from_client(frame(1, 4, 3, post2) + frame(0, 0, 3, "hi") +
                        frame(1, 5, 3, literal("a", "b")) + frame(3, 0, 3, "\0\0\0\x08"s)),
    };
}

void run(std::string_view input) {
    const uint64_t memory_before = fake::memory_beside_blocks();
    Tape tape(input);
    const uint8_t options = input.substr(0, 2) == step_mark ? 0 : tape.u8();
    const std::vector<Move> moves = moves_in(input);

    check_script(options, moves);
    const std::string stream = first_stream(moves);
    if (const auto in_pieces = requests_in(stream, 1 + input.size() % 23)) {
        EXPECT_EQ(requests_in(stream, stream.size()), in_pieces);
    }

    EXPECT_EQ(fake::memory_beside_blocks(), memory_before);
}

} // namespace weir::fuzz
