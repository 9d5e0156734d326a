// Conversations under fixed Snort rules, long enough to move the windows in which rules read.
// Instruments: lib/detect/rules/stream_*.cc lib/detect/rules/message.cc lib/detect/rules/detector*.cc
// Instruments: lib/detect/rules/scanner.cc lib/detect/rules/rule_engine.cc lib/detect/rules/matcher*.cc
// Instruments: lib/detect/rules/find.cc lib/detect/rules/repeats.cc
// Instruments: lib/proto/*.cc lib/proto/mime/*.cc lib/proto/http/connection.cc
#include <random>

#include "../unit/conversation.hh"
#include "../unit/plan_support.hh"
#include "detect/rules/rule_engine.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace detect;

using test::Turn;

// The bits of an input's first byte.
constexpr uint8_t picked_up = 1;
constexpr uint8_t mail = 2;
constexpr uint8_t forwarding = 4;
constexpr uint8_t no_memory = 8;
constexpr uint8_t reloading = 16;

constexpr size_t most_padding = 3 * rules::Window::capacity;
constexpr size_t largest_segment = 60'000;
constexpr size_t usual_segment = 1460;

constexpr const char *options[] = {R"(content:"evil";)",
                                   R"(content:"evil"; fast_pattern:only;)",
                                   R"(content:"GET"; depth:4;)",
                                   R"(content:"evil"; content:!"good";)",
                                   R"(content:"good"; content:"evil"; distance:0; within:40;)",
                                   R"(content:"evil"; content:"good"; distance:0;)",
                                   R"(content:"evil"; pcre:"/good.*evil/s";)",
                                   R"(content:"evil"; isdataat:!3,relative;)",
                                   R"(content:"evil"; byte_test:1,>,96,0,relative;)",
                                   R"(content:"aaaa"; nocase;)",
                                   R"(content:"<><><><><>";)",
                                   R"(content:"|0a|"; dsize:<40;)",
                                   R"(pcre:"/^GET/";)",
                                   R"(pcre:"/evil$/";)",
                                   R"(file_data; content:"evil";)",
                                   R"(file_data; content:"good"; depth:4;)",
                                   R"(file_data; content:"good"; content:"evil"; within:40;)",
                                   R"(content:"evil"; http_header;)",
                                   R"(content:"evil"; http_client_body;)",
                                   R"(content:"/a"; http_uri; content:!"good";)",
                                   R"(content:"good"; content:"200"; http_stat_code;)",
                                   R"(content:"login"; flowbits:set,in;)",
                                   R"(content:"/b"; http_uri; flowbits:unset,in;)",
                                   R"(content:"evil"; flowbits:isset,in;)"};

std::shared_ptr<const rules::RuleIndex> compile_rules() {
    std::string text = "drop tcp any any -> any any (content:\"login evil\"; sid:100;)\n";
    int sid = 0;
    for (const char *option : options)
        text += fmt::format("alert tcp any any -> any any ({} sid:{};)\n", option, ++sid);
    rules::RuleSet set = rules::parse_rules(text, "file");
    EXPECT_TRUE(set.refused.empty());
    return std::make_shared<const rules::RuleIndex>(std::move(set), "");
}

/// One connection through an engine with the rules. Its clock stands still, or timers would differ.
class Inspection {
  public:
    explicit Inspection(uint8_t settings) : _settings(settings) {
        TcpOptions tcp;
        tcp.reorder_wait = 0;
        Options engine_options = rig::with_tcp(tcp);
        engine_options.flows.capacity = 4;
        engine_options.flows.forwarding = (settings & forwarding) != 0;
        _talk.server_port = (settings & mail) != 0 ? 25 : 80;
        _engine = std::make_unique<Engine>(engine_options, plan());
    }

    /// The alerts, sorted, or nothing if a limit was reached.
    template <typename Size>
    std::optional<rig::Lines> run(const std::vector<Turn> &turns, Size &&size) {
        if ((_settings & picked_up) == 0)
            for (const rig::Data &frame : _talk.handshake())
                send(frame);
        for (const Turn &turn : turns)
            play(turn, size);
        for (const Direction direction : {to_server, to_client})
            send(_talk.fin(direction, _sent[direction], _sent[opposite(direction)]));
        _engine->finish();
        std::sort(_alerts.begin(), _alerts.end());
        return _counters.limited == 0 ? std::optional(_alerts) : std::nullopt;
    }

  private:
    static const std::shared_ptr<const rules::RuleIndex> &index() {
        static const std::shared_ptr<const rules::RuleIndex> compiled = compile_rules();
        return compiled;
    }

    Plan plan() {
        Subscription filter;
        filter.events = EventKind::data;
        filter.also = rules::RuleEngine::also_needs;
        filter.is_filter = true;
        rules::RuleLimits limits;
        limits.memory = (_settings & no_memory) != 0 ? 1 : limits.memory;
        filter.make = [this, limits](const Options &engine_options) {
            auto made = std::make_unique<rules::RuleEngine>(
                index(), std::make_shared<rules::HostState>(mebibyte), engine_options, limits,
                _counters);
            _rules = made.get();
            return made;
        };
        const auto note = [this](const Event &alert, Control &) {
            const char arrow = alert.direction == to_server ? '>' : '<';
            _alerts.push_back(fmt::format("{} {}", arrow, alert.signature->id));
        };
        rig::OneScope all;
        const NodeId node =
            add_layer_client(all.plan, all.scope, filter, rules::RuleEngine::layer_request(limits));
        all.plan.add(node, rig::calling({}, note));
        return all.plan;
    }

    template <typename Size>
    void play(const Turn &turn, Size &size) {
        const Direction peer = opposite(turn.direction);
        int64_t &sent = _sent[turn.direction];
        if ((_settings & reloading) != 0)
            _rules->adopt(index(), rules::Scanner(*index()));
        if (turn.gap != 0) {
            sent += static_cast<int64_t>(turn.gap);
            send(_talk.segment(peer, tcp_flag::ack, _sent[peer], sent));
        }
        for (std::string_view rest = turn.bytes; !rest.empty();) {
            const rig::Data piece(ascii::take(rest, size(rest)));
            send(_talk.segment(turn.direction, tcp_flag::ack, sent, _sent[peer], piece));
            sent += static_cast<int64_t>(piece.size());
        }
    }

    void send(const rig::Data &bytes) {
        const Frame frame{frames::view(bytes), rig::epoch, static_cast<uint32_t>(bytes.size())};
        Outcome outcome;
        _engine->process(&frame, &outcome, 1);
    }

    const uint8_t _settings;
    rig::Talk _talk;
    std::array<int64_t, 2> _sent{};
    rig::Lines _alerts;
    rules::RuleEngine::Counters _counters;
    rules::RuleEngine *_rules = nullptr;
    std::unique_ptr<Engine> _engine;
};

/// One piece of an input: `bytes`, and then as many more of its last one as `padding` says.
std::string piece(Direction direction, const std::string &bytes, size_t padding = 0,
                  unsigned gap = 0) {
    return test::number(1, gap << 1 | direction) + test::number(2, padding) +
           test::counted(1, bytes);
}

std::vector<Turn> turns_of(Tape &tape) {
    std::vector<Turn> turns;
    for (size_t room = most_padding; !tape.empty();) {
        const unsigned kind = tape.u8();
        const size_t padding = std::min<size_t>(tape.u16(), room);
        std::string bytes(tape.take(tape.u8()));
        bytes.append(padding, bytes.empty() ? '.' : bytes.back());
        room -= padding;
        turns.push_back({static_cast<Direction>(kind & 1), std::move(bytes), kind >> 1});
    }
    return turns;
}

} // namespace

std::vector<std::string> seeds() {
    using rules::Window;
    const auto start = [](uint8_t settings) { return test::number(2, settings << 8 | 7); };
    const std::string get = piece(to_server, "GET /a HTTP/1.1\r\nHost: evil\r\n\r\n");
    const std::string stored = test::number(5, 0x01'FFFF'0000);
    return {
        start(0) + piece(to_server, "login .", Window::capacity - 9) + piece(to_server, "good ev") +
            piece(to_client, "ok\n") + piece(to_server, "il a", 300) + piece(to_server, "x", 0, 5),
        start(0) + get + piece(to_client, "HTTP/1.1 200 OK\r\nContent-Length: 40004\r\n\r\ngood") +
            piece(to_client, "", 39'996) + piece(to_client, "evil\r\nHTTP/1.1 404 No\r\n\r\n"),
        start(0) + get +
            piece(to_client, "HTTP/1.1 200 OK\nContent-Encoding: deflate\n\n" + stored) +
            piece(to_client, "good.", Window::capacity - 7) + piece(to_client, "evil.", 5000),
        start(picked_up) + piece(to_server, "\r\nPUT /b HTTP/1.1\r\nA: b", Window::capacity) +
            piece(to_server,
                  "\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nev\r\n2\r\nil\r\n0\r\n\r\n"),
        start(mail) + piece(to_server, "Content-Transfer-Encoding: base64\r\n\r\nZ29vZGV2aWwA") +
            piece(to_server, "A", 30'000) + piece(to_server, "ZXZpbA==\r\n--b\r\nevil\r\n.\r\n"),
        start(forwarding | reloading) + get + piece(to_server, "login e") + piece(to_server, "vil"),
        start(no_memory) + get + piece(to_client, "HTTP/1.1 200 OK\n\ngood.", 3000)};
}

void run(std::string_view input) {
    Tape tape(input);
    const uint8_t settings = tape.u8();
    std::minstd_rand random(tape.u8());
    const std::vector<Turn> turns = turns_of(tape);
    const size_t largest = size_t{1} << random() % 7;
    // Padding goes by in long segments, so that most cuts fall where the rules look.
    const auto cut = Inspection(settings).run(turns, [&](std::string_view rest) {
        const std::string_view segment = rest.substr(0, usual_segment);
        const size_t padding = std::min(segment.find_first_not_of(rest.front()), segment.size());
        return 1 + random() % (padding + largest);
    });
    // What is blocked, evicted or open at a reload does depend on the cuts.
    if ((settings & (forwarding | no_memory | reloading)) != 0)
        return;
    const auto uncut = Inspection(settings).run(turns, [](auto) { return largest_segment; });
    if (cut && uncut) {
        EXPECT_EQ(*cut, *uncut);
    }
}

} // namespace weir::fuzz
