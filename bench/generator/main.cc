// Writes a seeded workload into a directory:
//   capture.pcap
//   contents.txt  one pattern a line; the line number is its ID
//   streams.txt   source, port, destination, port, packets, frame bytes, stream bytes, CRC-32;
//                 two lines for each connection, the client's first
//   matches.txt   source, port, destination, port, pattern ID, offset of the match's end
#include <unordered_set>

#include <fmt/os.h>
#include <zlib.h>

#include "connection.hh"
#include "content.hh"

namespace weir::bench {
namespace {

enum class Shape : uint8_t {
    http,   ///< a request, a response and a close
    idle,   ///< a handshake and nothing more
    reverse ///< as http, with the response in one-byte segments, last first
};

struct Plan {
    Shape shape;
    uint64_t seed;
    size_t connections;
    size_t open;  ///< connections in progress at once
    size_t bytes; ///< of each connection, both ways together
    unsigned late_percent;
};

constexpr size_t least_bytes = 512; ///< room for the headers and a pattern

std::string text(Endpoint end) {
    return fmt::format("{}.{}.{}.{} {}", end.address >> 24, end.address >> 16 & 255,
                       end.address >> 8 & 255, end.address & 255, end.port);
}

class Generator {
  public:
    Generator(const Plan &plan, const std::string &directory)
        : _plan(plan), _random(plan.seed), _content(_random), _capture(directory + "/capture.pcap"),
          _contents(fmt::output_file(directory + "/contents.txt")),
          _streams(fmt::output_file(directory + "/streams.txt")),
          _matches(fmt::output_file(directory + "/matches.txt")) {}

    /// Each packet is from a connection picked at random, and a new one replaces each that ends.
    void run() {
        std::vector<Connection> open;
        for (size_t started = 0; started < _plan.connections || !open.empty();) {
            const bool starts = started < _plan.connections && open.size() < _plan.open;
            if (starts) {
                open.push_back(connect());
                ++started;
            }
            Connection &connection = starts ? open.back() : open[_random.below(open.size())];
            connection.write_next(_capture);
            if (connection.done()) {
                record(connection.host(Connection::client), connection.host(Connection::server));
                record(connection.host(Connection::server), connection.host(Connection::client));
                std::swap(connection, open.back());
                open.pop_back();
            }
        }
        for (const std::string &pattern : _content.patterns())
            _contents.print("{}\n", pattern);
        _capture.close();
    }

  private:
    /// Anywhere in 10.0.0.0/8, and never the same twice.
    Endpoint new_client() {
        for (;;) {
            const Endpoint end{static_cast<uint32_t>(0x0a00'0000 + _random.below(1 << 24)),
                               static_cast<uint16_t>(_random.between(32768, 60999))};
            if (_clients.insert(uint64_t{end.address} << 16 | end.port).second)
                return end;
        }
    }

    Host new_host(Endpoint end) {
        return {end, static_cast<uint32_t>(_random.below(1L << 32)), {}};
    }

    Connection connect() {
        Host client = new_host(new_client());
        Host server = new_host({static_cast<uint32_t>(0xc612'0000 + _random.below(1 << 17)), 80});
        if (_plan.shape == Shape::idle)
            return {client, server};

        const bool reverse = _plan.shape == Shape::reverse;
        const size_t segment = reverse ? 1 : segment_size;
        client.stream = _content.request();
        server.stream = _content.response(_plan.bytes - client.stream.size(), segment_size);
        const size_t segments = (server.stream.size() + segment - 1) / segment;
        Connection connection(std::move(client), std::move(server));
        connection.transfer(Connection::client, segment_size, {0});
        connection.transfer(Connection::server, segment,
                            reverse ? reversed(segments)
                                    : with_late_segments(segments, _plan.late_percent, _random));
        connection.close();
        return connection;
    }

    void record(const Host &from, const Host &to) {
        const std::string name = text(from.endpoint) + ' ' + text(to.endpoint);
        const auto *bytes = reinterpret_cast<const Bytef *>(from.stream.data());
        _streams.print("{} {} {} {} {}\n", name, from.packets, from.frame_bytes, from.stream.size(),
                       crc32_z(0, bytes, from.stream.size()));
        for (const Match &match : _content.matches(from.stream))
            _matches.print("{} {} {}\n", name, match.pattern + 1, match.end);
    }

    Plan _plan;
    Random _random;
    Content _content;
    Capture _capture;
    fmt::ostream _contents;
    fmt::ostream _streams;
    fmt::ostream _matches;
    std::unordered_set<uint64_t> _clients;
};

Shape parse_shape(std::string_view name) {
    if (name == "http")
        return Shape::http;
    if (name == "idle")
        return Shape::idle;
    if (name == "reverse")
        return Shape::reverse;
    throw std::invalid_argument(fmt::format("no shape is called {}", name));
}

void generate(const std::vector<std::string> &args) {
    if (args.size() != 7)
        throw std::invalid_argument(
            "expected DIRECTORY http|idle|reverse SEED CONNECTIONS OPEN BYTES LATE_PERCENT");
    const Plan plan{parse_shape(args[1]), std::stoul(args[2]),
                    std::stoul(args[3]),  std::stoul(args[4]),
                    std::stoul(args[5]),  static_cast<unsigned>(std::stoul(args[6]))};
    if (plan.open == 0 || (plan.shape != Shape::idle && plan.bytes < least_bytes))
        throw std::invalid_argument(
            fmt::format("OPEN must be at least 1, and BYTES at least {}", least_bytes));
    Generator(plan, args[0]).run();
}

} // namespace
} // namespace weir::bench

int main(int argc, char **argv) {
    try {
        weir::bench::generate({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "generate: %s\n", error.what());
        return 1;
    }
}
