// SSH conversations.
// Instruments: lib/proto/ssh/protocol.cc
#include <fmt/format.h>

#include "proto/ssh/fields.hh"
#include "turns.hh"
#include "weir/protocol.hh"

namespace weir::fuzz {
namespace {

/// Stands in for the application layer, and writes down what the parser tells it.
class SshTranscript final : public ParserContext {
  public:
    explicit SshTranscript(const ParserLimits &limits) : _budget(limits) {}

    template <typename Size>
    void run(const std::vector<test::Turn> &turns, Size &&size, bool is_midstream) {
        _is_midstream = is_midstream;
        const ParserType &type = find_protocol("ssh")->parser;
        std::vector<std::byte> memory(type.size);
        Parser *parser = type.construct(memory.data(), *this);
        test::play(turns, size, [&](Direction direction, const Chunk &chunk) {
            if (!_is_finished)
                parser->data(direction, chunk, *this);
        });
        if (!_is_finished)
            parser->end(*this);
        parser->~Parser();
        text += _is_confirmed ? "confirmed" : "";
    }

    std::string text, details;

  private:
    void raise(uint32_t event, Transaction &transaction) override {
        EXPECT_FALSE(std::exchange(_was_raised.at(event), true));
        text += fmt::format("{} ", event);
        for (const auto &[banner, hassh] : static_cast<SshDetail &>(transaction).ends) {
            if (banner)
                details += banner->version + '|' + banner->software + '|' + banner->comments;
            details += '|' + hassh.value_or("none") + '\n';
        }
    }
    void report(Anomaly anomaly) override { text += test::mark_of(anomaly); }
    void report_uninspected(Anomaly anomaly) override { report(anomaly); }
    void confirm() override { _is_confirmed = true; }
    void finish() override { _is_finished = true; }

    const Event &event() const override { std::abort(); }
    ParserBudget &budget() override { return _budget; }
    Arena &arena() override { return _arena; }
    bool is_midstream() const override { return _is_midstream; }
    bool wanted(uint32_t) const override { return true; }
    bool summary_wanted() const override { return true; }

    // SSH uses none of these.
    uint64_t offset(Direction) const override { std::abort(); }
    void upgrade(Direction, uint64_t) override { std::abort(); }
    bool stream_wanted(uint32_t) const override { std::abort(); }
    StreamId open_stream() override { std::abort(); }
    void stream_data(uint32_t, StreamId, Direction, const Chunk &, Transaction *) override {
        std::abort();
    }
    void close_stream(uint32_t, StreamId, Direction, const Chunk &) override { std::abort(); }
    void end_stream(uint32_t, StreamId) override { std::abort(); }
    bool files_wanted() const override { return false; }
    StreamId open_file(const FileInfo &) override { return own_stream; }
    void file_data(StreamId, const Chunk &) override {}
    void close_file(StreamId, const FileEnd &) override {}
    void discard_file(StreamId) override {}
    MessageListener *listener() override { std::abort(); }

    ParserBudget _budget;
    Arena _arena;
    std::array<bool, ssh_event::encrypted + 1> _was_raised{};
    bool _is_midstream = false;
    bool _is_confirmed = false;
    bool _is_finished = false;
};

std::string ssh_packet(const std::string &payload) {
    const size_t padding = 4 + (8 - (payload.size() + 9) % 8) % 8;
    return test::counted(4, test::number(1, padding) + payload + std::string(padding, '\0'));
}

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    std::string lists = "\x14" + std::string(16, 'c');
    for (const char *names : {"kex", "key", "c1,c2", "c3", "m1", "m2", "none", "zlib", "", ""})
        lists += counted(4, names);
    const std::string kexinit = ssh_packet(lists + std::string(5, '\0'));
    const std::string newkeys = ssh_packet("\x15");
    return {
        seed_of({client("SSH-2.0-one two\r\n" + kexinit), server("hi\nSSH-1.99-x\n" + kexinit),
                 server(newkeys + "secret"), client(newkeys)}),
        seed_of({client("PROXY UNKNOWN\r\nSSH-2.0-a\n"), server(kexinit, 9), client(newkeys, 3)}),
        seed_of({client(std::string("\5\1\0", 3)), server(std::string("\5\0", 2))}),
        seed_of({server("SSH-1.5-old\n"), client("SSH-1.5-old\n"), server(kexinit)})};
}

void run(std::string_view input) {
    run_turns<SshTranscript>(input);
}

} // namespace weir::fuzz
