#include <click/config.h>
#include "fromcapture.hh"
#include <click/confparse.hh>
#include <click/packet_anno.hh>
#include <click/standard/scheduleinfo.hh>
#include <unistd.h>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <utility>
#include "../base/annotations.hh"
#include "../base/packetlist.hh"
#include "../base/support.hh"
#include "engine/summary.hh"
CLICK_DECLS

namespace {

using weir::counted;
using weir::capture::names_something;
using weir::capture::Supply;
using weir::host::to_click;
using weir::host::to_std;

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

/// Takes the first reading that names a file. Quotes alone do not tell which is meant: `$IN`
/// leaves a name with spaces bare, and `"$IN"` quotes a whole list.
Names parse_names(const String &argument) {
    const std::string unquoted = to_std(cp_unquote(argument));
    for (const Names &names :
         {Names{to_std(argument)}, split_as_click_does(argument), split_at_spaces(unquoted)})
        if (std::any_of(names.begin(), names.end(), names_something))
            return names;
    return unquoted.empty() ? Names{} : Names{unquoted};
}

void release_chunk(unsigned char *, size_t, void *chunk) {
    static_cast<weir::capture::Chunk *>(chunk)->release();
}

FromCapture &self(Element *element) {
    return *static_cast<FromCapture *>(element);
}

} // namespace

FromCapture::FromCapture() {
    in_batch_mode = BATCH_MODE_YES;
}

int FromCapture::configure(Vector<String> &conf, ErrorHandler *errh) {
    String names;
    bool active = true;
    if (Args(conf, this, errh)
            .read_mp("FILENAME", AnyArg(), names)
            .read("STOP", _stop)
            .read("BURST", BoundedIntArg(1, MAX_BATCH_SIZE), _burst)
            .read("ACTIVE", active)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    _active = active;
    return weir::host::guarded(errh, [&] { _timeline.emplace(parse_names(names)); });
}

int FromCapture::initialize(ErrorHandler *errh) {
    ScheduleInfo::initialize_task(this, &_task, _active, errh);
    _progress_timer.initialize(this);
    if (!_quiet && isatty(STDERR_FILENO))
        _progress_timer.schedule_after_msec(first_progress_msec);
    return 0;
}

bool FromCapture::reads(const String &path) const {
    return _timeline && _timeline->reads(to_std(path));
}

void FromCapture::set_active(bool active) {
    _active = active;
    if (active && _task.initialized())
        _task.reschedule();
}

bool FromCapture::run_task(Task *) {
    if (!_active || _finished)
        return false;
    _started = true;
    stop_waiting();
    // Refilling only after the push lets the buffer be reused, and holds no packet back.
    const unsigned pushed = push_buffered();
    const Supply supply = pushed == _burst ? Supply::more : _timeline->refill();
    if (supply == Supply::more)
        _task.fast_reschedule();
    else if (supply == Supply::waiting)
        wait_for_input();
    else
        finish();
    return pushed > 0 || supply == Supply::more;
}

unsigned FromCapture::push_buffered() {
    weir::host::PacketList batch;
    unsigned count = 0;
    for (weir::Frame frame; count < _burst && _timeline->next(frame); ++count) {
        batch.append(wrap(frame));
        _bytes += frame.bytes.size;
    }
    _count += count;
    batch.send(*this, 0);
    return count;
}

inline Packet *FromCapture::wrap(const weir::Frame &frame) {
    auto *data = const_cast<uint8_t *>(frame.bytes.data);
    // This form of `make` allocates with `new`, so it never returns null.
    Packet *packet = Packet::make(data, frame.bytes.size, release_chunk, _timeline->lend());
    packet->set_timestamp_anno(Timestamp::make_nsec(frame.time));
    SET_EXTRA_LENGTH_ANNO(packet, frame.wire_length - frame.bytes.size);
    weir::anno::set_link(*packet, frame.link);
    if (frame.link == weir::link_type::ethernet)
        packet->set_mac_header(data);
    return packet;
}

void FromCapture::wait_for_input() {
    _awaited = _timeline->descriptor();
    add_select(_awaited, SELECT_READ);
}

void FromCapture::stop_waiting() {
    if (_awaited >= 0)
        remove_select(std::exchange(_awaited, -1), SELECT_READ);
}

void FromCapture::selected(int, int) {
    stop_waiting();
    _task.reschedule();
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
    const std::optional<double> progress = _timeline->progress();
    const std::string part = progress ? ", " + std::to_string(int(*progress * 100)) + "%" : "";
    // The cursor goes back to the margin, so that other output overwrites this line.
    std::fprintf(stderr, "%s%s, %.0f MB%s\r", erase_line, counted(_count, "packet").c_str(),
                 double(_bytes) / 1e6, part.c_str());
    _progress_shown = true;
    _progress_timer.schedule_after_msec(next_progress_msec);
}

void FromCapture::erase_progress() {
    _progress_timer.unschedule();
    if (std::exchange(_progress_shown, false))
        std::fputs(erase_line, stderr);
}

std::string FromCapture::summary() const {
    const auto [blank, unknown] = _timeline->skipped();
    std::string text = "read " + counted(_count, "packet");
    if (blank != 0)
        text += "; skipped " + counted(blank, "all-zero record");
    if (unknown != 0)
        text += "; skipped " + counted(unknown, "pcapng block") + " of unknown type";
    return text;
}

void FromCapture::cleanup(CleanupStage) {
    if (!_started)
        return;
    stop_waiting();
    erase_progress();
    report_faults();
    // If a fault stopped the run, it has said why.
    if (!_finished && !weir::host::run_failed())
        weir::host::fail_run(*this, "stopped before the end of the input; " + summary());
    else if (!_quiet)
        std::fprintf(stderr, "%s: %s\n", name().c_str(), summary().c_str());
}

void FromCapture::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
    weir::host::add_counter(*this, "bytes", _bytes);
    add_read_handler("skipped", [](Element *element, void *) {
        return to_click(std::to_string(self(element)._timeline->skipped().total()));
    });
    add_read_handler("progress", [](Element *element, void *) {
        const std::optional<double> progress = self(element)._timeline->progress();
        return to_click(progress ? std::to_string(*progress) : "");
    });
    add_read_handler("active", [](Element *element, void *) {
        return String(self(element)._active ? "true" : "false");
    });
    add_write_handler("active",
                      [](const String &text, Element *element, void *, ErrorHandler *errh) {
                          bool active = false;
                          if (!BoolArg::parse(cp_uncomment(text), active))
                              return errh->error("expected true or false");
                          self(element).set_active(active);
                          return 0;
                      });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromCapture)
