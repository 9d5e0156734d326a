#include <click/config.h>
#include "fromcapture.hh"
#include <click/confparse.hh>
#include <unistd.h>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <utility>
#include "../base/packetlist.hh"
#include "../base/perengine.hh"
#include "../base/perthread.hh"
#include "../base/topology.hh"
#include "../output/graphfiles.hh"
#include "engine/core/summary.hh"
#include "livefeed.hh"
#include "output/sink/standard_streams.hh"
#include "sharedfeed.hh"
CLICK_DECLS

namespace {

using weir::counted;
using weir::host::add_report;
using weir::host::LiveFeed;
using weir::host::to_std;
using weir::io::capture::names_something;
using weir::io::capture::ReadResult;

constexpr uint32_t first_progress_msec = 1000;
constexpr uint32_t next_progress_msec = 250;
constexpr const char *erase_line = "\033[K";

using Names = std::vector<std::string>;

Names split_as_click_does(const String &text) {
    Vector<String> words;
    cp_spacevec(text, words);
    Names names;
    for (const String &word : words)
        if (String name; FilenameArg::parse(word, name))
            names.push_back(to_std(name));
    return names;
}

Names split_at_spaces(const std::string &text) {
    std::istringstream words(text);
    return {std::istream_iterator<std::string>(words), {}};
}

/// Tries several ways of splitting the argument, and takes the first that names a file. Quotes
/// alone do not tell which is meant: `$IN` leaves a name with spaces bare, and `"$IN"` quotes a
/// whole list.
Names parse_names(const String &argument) {
    const std::string unquoted = to_std(cp_unquote(argument));
    for (const Names &names :
         {Names{to_std(argument)}, split_as_click_does(argument), split_at_spaces(unquoted)})
        if (std::any_of(names.begin(), names.end(), names_something))
            return names;
    return unquoted.empty() ? Names{} : Names{unquoted};
}

bool names_an_interface(const Names &names) {
    return names.size() == 1 && !names_something(names.front()) &&
           weir::NetworkInterface::find(names.front());
}

void release_chunk(unsigned char *, size_t, void *chunk) {
    static_cast<weir::io::capture::Chunk *>(chunk)->release();
}

} // namespace

FromCapture::FromCapture() = default;
FromCapture::~FromCapture() = default;

int FromCapture::configure(Vector<String> &conf, ErrorHandler *errh) {
    String argument;
    bool active = true;
    std::optional<unsigned> side;
    Args args(conf, this, errh);
    args.read_mp("FILENAME", AnyArg(), argument)
        .read("STOP", _stop)
        .read("ACTIVE", active)
        .read("SIDE", weir::host::ChoiceArg{{"0", "1"}}, side);
    if (complete(args, errh) < 0)
        return -1;
    start_active(active);
    return weir::host::guarded(errh, [&] {
        const Names names = parse_names(argument);
        const auto pair = weir::interface_pair(to_std(cp_unquote(argument)));
        if (side && pair)
            _interface = (*pair)[*side];
        else if (side == 1U)
            return;
        else if (names_an_interface(names))
            _interface = names.front();
        else
            _timeline.emplace(names);
        // Check that standard error is not an input file, before later elements print anything.
        weir::output::check_standard_error(
            [&](const std::string &path) { return _timeline && _timeline->reads(path); });
    });
}

int FromCapture::initialize(ErrorHandler *errh) {
    if (weir::host::guarded(errh, [&] { weir::host::check_standard_streams(*this); }) < 0)
        return -1;
    initialize_tasks(is_active() && !is_unused(), errh);
    _queues.watch(weir::host::downstream_of(*this));
    for (const Element *stream : weir::host::elements_of<Element>(*this, "FromStream"))
        _queues.watch(weir::host::downstream_of(*stream));
    _progress_timer.initialize(this);
    if (_timeline)
        for (const weir::io::capture::ListedFile &file : _timeline->empty_files())
            click_chatter("%s: %s is empty; skipping it", name().c_str(), file.path.c_str());
    if (_timeline && !quiet() && isatty(STDERR_FILENO))
        _progress_timer.schedule_after_msec(first_progress_msec);
    return weir::host::guarded(errh, [&] {
        if (is_live())
            _live = std::make_unique<LiveFeed>(*this, _interface, LiveFeed::defaults_for(*this));
        else if (_timeline && lanes() > 1)
            _shared = std::make_unique<weir::host::SharedFeed>(*this, *_timeline);
    });
}

bool FromCapture::reads(const String &path) const {
    return _timeline && _timeline->reads(to_std(path));
}

bool FromCapture::is_behind() const {
    return _live && _live->is_behind();
}

bool FromCapture::run_task(Task *) {
    if (_live)
        return is_active() ? _live->push_some() : _live->pause();
    if (!is_active() || _finished || is_unused())
        return false;
    if (lane() == 0) {
        _started.store(true, std::memory_order_relaxed);
        stop_waiting();
    }
    const ReadResult read_result = _shared ? _shared->run() : run_alone();
    if (read_result == ReadResult::waiting)
        wait_for_input();
    else if (read_result == ReadResult::ended)
        finish();
    return read_result == ReadResult::more;
}

ReadResult FromCapture::run_alone() {
    weir::host::PacketList batch;
    const auto most = static_cast<unsigned>(std::min<uint64_t>(burst(), _queues.room()));
    unsigned count = 0;
    {
        const weir::io::Gate::Turn turn = weir::host::take_turn();
        for (weir::Frame frame; count < most && _timeline->next(frame); ++count) {
            if (Packet *packet = wrap(frame, release_chunk, _timeline->lend()))
                batch.append(packet);
            _bytes += frame.bytes.size;
        }
        _count += count;
    }
    send(batch);

    // Refilling only after the push lets the buffer be reused, and holds no packet back.
    ReadResult read_result = ReadResult::more;
    if (count < most) {
        const weir::io::Gate::Turn turn = weir::host::take_turn();
        read_result = _timeline->refill();
    }
    if (read_result == ReadResult::more)
        task(0).fast_reschedule();
    return read_result;
}

void FromCapture::wait_for_input() {
    _awaited = _timeline->descriptor();
    watch(0, _awaited);
}

void FromCapture::stop_waiting() {
    if (_awaited >= 0)
        unwatch(0, std::exchange(_awaited, -1));
}

void FromCapture::selected(int, int) {
    if (!_live)
        stop_waiting();
    task(lane()).reschedule();
}

void FromCapture::finish() {
    _finished = true;
    erase_progress();
    report_faults();
    if (_stop && _timeline->faults().empty())
        router()->please_stop_driver();
}

void FromCapture::report_faults() {
    for (const std::string &fault : _timeline->faults())
        weir::host::fail_run(*this, fault);
}

void FromCapture::run_timer(Timer *) {
    if (_live)
        _live->watch_interface();
    else
        weir::host::with_engines_still([this] { show_progress(); });
}

void FromCapture::show_progress() {
    const std::optional<double> progress = _timeline->progress();
    const std::string part = progress ? ", " + std::to_string(int(*progress * 100)) + "%" : "";
    // The cursor goes back to the margin, so that other output overwrites this line.
    std::fprintf(stderr, "%s%s, %.0f MB%s\r", erase_line, counted(packets(), "packet").c_str(),
                 double(bytes()) / 1e6, part.c_str());
    _progress_shown = true;
    _progress_timer.schedule_after_msec(next_progress_msec);
}

void FromCapture::erase_progress() {
    _progress_timer.unschedule();
    if (_progress_shown.exchange(false))
        std::fputs(erase_line, stderr);
}

uint64_t FromCapture::packets() const {
    return _live ? _live->totals().packets : _shared ? _shared->packets() : _count;
}

uint64_t FromCapture::bytes() const {
    return _live ? _live->totals().bytes : _shared ? _shared->bytes() : _bytes;
}

uint64_t FromCapture::drops() const {
    return _live ? _live->totals().drops : 0;
}

std::string FromCapture::progress() const {
    const std::optional<double> part = _timeline ? _timeline->progress() : std::nullopt;
    return part ? std::to_string(*part) : "";
}

std::string FromCapture::summary() const {
    const auto [blank, unknown] = _timeline->skipped();
    std::string text = "read " + counted(packets(), "packet");
    if (blank != 0)
        text += "; skipped " + counted(blank, "all-zero record");
    if (unknown != 0)
        text += "; skipped " + counted(unknown, "pcapng block") + " of unknown type";
    return text;
}

void FromCapture::cleanup(CleanupStage stage) {
    if (_live)
        _live->close(stage == CLEANUP_ROUTER_INITIALIZED);
    if (!_started)
        return;
    stop_waiting();
    erase_progress();
    report_faults();
    // If a fault stopped the run, it has said why.
    if (!_finished && !weir::host::run_failed())
        weir::host::fail_run(*this, "stopped before the end of the input; " + summary());
    else if (!quiet())
        std::fprintf(stderr, "%s: %s\n", name().c_str(), summary().c_str());
}

void FromCapture::add_handlers() {
    add_report<&FromCapture::print<&FromCapture::packets>>(*this, "count");
    add_report<&FromCapture::print<&FromCapture::bytes>>(*this, "bytes");
    add_report<&FromCapture::print<&FromCapture::drops>>(*this, "drops");
    add_report<&FromCapture::print<&FromCapture::skipped>>(*this, "skipped");
    add_report<&FromCapture::progress>(*this, "progress");
    add_pause_handlers("active");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromCapture)
ELEMENT_MT_SAFE(FromCapture)
