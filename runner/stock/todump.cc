#include <click/config.h>
#include <click/timer.hh>
#include <mutex>
#include "diagnostics.hh"
#include "graph.hh"
#include "output/output.hh"
#include "output/sink/shutdown.hh"
#include "base/support.hh"
#include "stock.hh"

namespace runner {
namespace {

/// A link type by Click's name for it, or as `#NUMBER`.
struct EncapArg {
    static bool parse(const String &text, uint32_t &link, const ArgContext &args) {
        const std::map<String, uint32_t> links = {
            {"NULL", 0}, {"ETHER", 1}, {"IP", 101}, {"SLL", 113}};
        const String word = cp_unquote(text);
        if (word.starts_with("#"))
            return BoundedIntArg(0, INT32_MAX - 1).parse(word.substring(1), link, args);
        if (links.count(word))
            link = links.at(word);
        else
            args.error("expected ETHER, IP, SLL, NULL or #NUMBER, not %s", quoted(word).c_str());
        return links.count(word);
    }
};

constexpr uint32_t microsecond_magic = 0xa1b2'c3d4;
constexpr uint32_t nanosecond_magic = 0xa1b2'3c4d;
constexpr uint32_t default_snaplen = 2000;

/// Tells ToDump's files from those of capture programs, which by default write microseconds and
/// have a snap length of 65,535 or more.
bool is_own_pcap(std::string_view start) {
    struct {
        uint32_t magic, version, zone, accuracy, snaplen;
    } header{};
    start.copy(reinterpret_cast<char *>(&header), sizeof header);
    if (header.snaplen == default_snaplen || header.snaplen == UINT32_MAX)
        return header.magic == nanosecond_magic || header.magic == microsecond_magic;
    return header.magic == nanosecond_magic && header.snaplen < UINT16_MAX;
}

const weir::output::FileKind pcap_kind{"capture", is_own_pcap, nullptr};

/// Writes a pcap file as Click's element does, but guards it as Weir's own elements guard theirs.
class ToDump : public StockElement {
  public:
    const char *class_name() const override { return "ToDump"; }
    const char *port_count() const override { return "1/0-1"; }
    void add_handlers() override { add_counter("count", _count); }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        if (Args(conf, this, errh)
                .read_mp("FILENAME", FilenameArg(), _filename)
                .read_p("SNAPLEN", _snaplen)
                .read_p("ENCAP", EncapArg(), _link)
                .read("NANO", _nano)
                .read("FORCE_TS", _force_ts)
                .read("UNBUFFERED", _unbuffered)
                .complete() < 0)
            return -1;
        for (const String suffix : {".gz", ".bz2", ".Z"})
            if (_filename.substring(-suffix.length()) == suffix)
                return errh->error("%s", needs_fastclick("compressed output").c_str());
        if (_snaplen == 0)
            _snaplen = UINT32_MAX;
        return 0;
    }

    int initialize(ErrorHandler *errh) override {
        _starter.initialize(this);
        _starter.schedule_now();
        return weir::host::guarded(errh, [&] {
            _output.open(weir::host::to_std(_filename), pcap_kind, false);
            append(_nano ? nanosecond_magic : microsecond_magic, uint16_t{2}, uint16_t{4},
                   uint64_t{0}, _snaplen, _link);
            _output.log().add_header(_buffer);
        });
    }

    /// The file appears when the graph starts to run, even if no packet comes.
    void run_timer(Timer *) override {
        const std::lock_guard lock(_mutex);
        _output.log().flush();
    }

    void push_batch(int, PacketBatch *batch) override {
        std::unique_lock lock(_mutex);
        for (const Packet *packet = batch->first(); packet; packet = packet->next()) {
            Timestamp time = packet->timestamp_anno();
            if (!time && !_force_ts)
                time = Timestamp::now();
            const uint32_t captured = std::min(packet->length(), _snaplen);
            _buffer.clear();
            append(time.sec(), _nano ? time.nsec() : time.usec(), captured,
                   packet->length() + EXTRA_LENGTH_ANNO(packet));
            _buffer.append(reinterpret_cast<const char *>(packet->data()), captured);
            ++_count;
            _output.log().add({"packet", _link, _buffer});
        }
        if (_unbuffered)
            _output.log().flush();
        lock.unlock();
        checked_output_push_batch(0, batch);
    }

    void cleanup(CleanupStage stage) override {
        if (stage == CLEANUP_ROUTER_INITIALIZED && Graph::of(this).driver().has_run()) {
            const weir::output::FinalFlush final_flush;
            _output.start();
            _output.log().flush();
        }
        _output.close(stage);
    }

  private:
    template <typename... Fields>
    void append(Fields... fields) {
        (_buffer.append(reinterpret_cast<const char *>(&fields), sizeof fields), ...);
    }

    void stop_for(const std::string &fault) {
        fail("weir: " + weir::host::to_click(fault));
        Graph::of(this).driver().finish();
    }

    String _filename;
    uint32_t _snaplen = default_snaplen;
    uint32_t _link = 1;
    bool _nano = true;
    bool _force_ts = false;
    bool _unbuffered = false;

    weir::host::Output _output{*this, [this](const std::string &fault) { stop_for(fault); }};
    Timer _starter{this};
    std::string _buffer;
    Count _count{0};
    std::mutex _mutex;
};

EXPORT_ELEMENT(ToDump)

} // namespace
} // namespace runner
