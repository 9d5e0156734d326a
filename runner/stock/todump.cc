#include <click/config.h>
#include <fcntl.h>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>
#include "diagnostics.hh"
#include "graph.hh"
#include "output.hh"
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

/// Writes a pcap file. An old file is left as it is until the whole graph has started.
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
        const bool to_stdout = _filename == "-";
        _fd = to_stdout ? dup(STDOUT_FILENO) : open(_filename.c_str(), O_WRONLY | O_CREAT, 0666);
        struct stat file = {};
        if (_fd < 0 || fstat(_fd, &file) < 0)
            return errh->error("%s: %s", _filename.c_str(), strerror(errno));
        _holds_old_data = !to_stdout && S_ISREG(file.st_mode);
        if (_holds_old_data && is_an_input(file))
            return errh->error("%s is also an input, and would be overwritten", _filename.c_str());
        if (to_stdout)
            _filename = stdout_name;

        append(_nano ? 0xa1b2'3c4d : 0xa1b2'c3d4, uint16_t{2}, uint16_t{4}, uint64_t{0}, _snaplen,
               _link);
        return 0;
    }

    void push_batch(int, PacketBatch *batch) override {
        std::unique_lock lock(_mutex);
        for (const Packet *packet = batch->first(); packet && !_failed; packet = packet->next()) {
            Timestamp time = packet->timestamp_anno();
            if (!time && !_force_ts)
                time = Timestamp::now();
            const uint32_t captured = std::min(packet->length(), _snaplen);
            append(time.sec(), _nano ? time.nsec() : time.usec(), captured,
                   packet->length() + EXTRA_LENGTH_ANNO(packet));
            _buffer.append(reinterpret_cast<const char *>(packet->data()), captured);
            ++_count;
            if (_unbuffered || _buffer.size() >= buffer_size)
                flush();
        }
        lock.unlock();
        checked_output_push_batch(0, batch);
    }

    void cleanup(CleanupStage stage) override {
        if (stage == CLEANUP_ROUTER_INITIALIZED)
            flush();
        if (_fd >= 0 && close(_fd) < 0 && !_failed)
            fail_to_write(_filename);
    }

  private:
    static constexpr size_t buffer_size = 1 << 16;

    template <typename... Fields>
    void append(Fields... fields) {
        (_buffer.append(reinterpret_cast<const char *>(&fields), sizeof fields), ...);
    }

    void flush() {
        if (_holds_old_data && ftruncate(_fd, 0) < 0) {
            fail_to_write(_filename);
            _failed = true;
        }
        _holds_old_data = false;
        _failed = _failed || !write_all(_fd, _buffer, _filename);
        _buffer.clear();
        if (_failed)
            Graph::of(this).driver().finish();
    }

    /// Whether a word among a source's arguments names this file.
    bool is_an_input(const struct stat &file) const {
        Vector<String> arguments, words;
        for (int index = 0; index < router()->nelements(); ++index)
            if (const Element *other = router()->element(index);
                !other->ninputs() && other->noutputs())
                cp_argvec(Graph::of(this).declaration(other).arguments, arguments);
        for (const String &argument : arguments)
            cp_spacevec(argument, words);
        for (const String &word : words) {
            String path;
            struct stat input = {};
            if (FilenameArg::parse(word, path) &&
                (path == "-" ? fstat(STDIN_FILENO, &input) : stat(path.c_str(), &input)) == 0 &&
                input.st_dev == file.st_dev && input.st_ino == file.st_ino)
                return true;
        }
        return false;
    }

    String _filename;
    uint32_t _snaplen = 2000;
    uint32_t _link = 1;
    bool _nano = true;
    bool _force_ts = false;
    bool _unbuffered = false;

    int _fd = -1;
    std::string _buffer;
    bool _holds_old_data = false;
    bool _failed = false;
    Count _count{0};
    std::mutex _mutex;
};

EXPORT_ELEMENT(ToDump)

} // namespace
} // namespace runner
