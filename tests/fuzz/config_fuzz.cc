// The runner's language and argument parsers. Graphs are wired and configured, but never started.
// Instruments: runner/language/*.cc runner/host/args.cc runner/host/parsers.cc
// Instruments: runner/diagnostics.cc runner/wiring.cc runner/stock/drivermanager.cc
// Instruments: runner/stock/plumbing.cc
#include "support.hh"

#include <click/config.h>
#include <click/args.hh>
#include "diagnostics.hh"
#include "graph.hh"

namespace {

/// Takes an argument of each kind.
class Probe : public Element {
  public:
    const char *class_name() const override { return "Probe"; }
    const char *port_count() const override { return "-/-"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        bool flag = false;
        int32_t number = 0;
        uint32_t span = 0;
        uint64_t count = 0;
        String text;
        Vector<String> words;
        Element *peer = nullptr;
        return Args(conf, this, errh)
            .read_p("TEXT", text)
            .read_p("FILE", FilenameArg(), text)
            .read("FLAG", flag)
            .read("NUMBER", number)
            .read("BOUNDED", BoundedIntArg(-5, 5), number)
            .read("COUNT", count)
            .read("SPAN", SecondsArg(3), span)
            .read("ANY", AnyArg(), text)
            .read("PEER", ElementArg(), peer)
            .read_all("WORD", WordArg(), words)
            .complete();
    }
};

} // namespace

EXPORT_ELEMENT(Probe)

namespace weir::fuzz {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds span lines
std::vector<std::string> seeds() {
    return {
        "require(package \"weir\");\r\nIdle -> c :: Counter -> t :: Tee(2) -> Discard; t[1] -> "
        "[0]c;",
        "define($A 1, $B \"$A ${IN}\"); Probe('x' \"\\n\\x41\\101\" \\<41 42>, $B, NUMBER $(A)); "
        "// end",
        "elementclass Pair { $x, COLOR $c | input -> Paint($c) -> [0]output; p :: Probe($x) }\n"
        "Idle -> a :: Pair(\"$IN\", COLOR 2) -> PaintSwitch -> Discard; /* a/p */ Probe(PEER a/p);",
        "Probe(FLAG true, NUMBER -0x10, BOUNDED 5, COUNT 18_446, SPAN 1.5e1min, ANY (a, b), WORD "
        "w);",
        "\xef\xbb\xbf"
        "c :: Counter; Idle -> c -> Discard;\n"
        "DriverManager(pause, wait 1s, write c.reset, print \"$(c.count) $IN\", print c.count, "
        "stop);",
    };
}
// NOLINTEND(bugprone-suspicious-missing-comma)

void run(std::string_view input) {
    try {
        const auto config = runner::parse(runner::to_string(input), "config");
        runner::Graph(runner::flatten(*config, {{"IN", {"a \"b\" $c.pcap", true}}}), nullptr)
            .configure();
    } catch (const runner::Refusal &refusal) {
        EXPECT_TRUE(!refusal.message || refusal.message.starts_with("config:"))
            << refusal.message.c_str();
    }
}

} // namespace weir::fuzz
