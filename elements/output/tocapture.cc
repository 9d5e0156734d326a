#include <click/config.h>
#include "tocapture.hh"
#include <click/packet_anno.hh>
#include <algorithm>
#include "../base/annotations.hh"
#include "../base/hotswap.hh"
#include "../base/support.hh"
#include "destinationarg.hh"
#include "output/sink/shutdown.hh"
CLICK_DECLS

namespace {

using weir::output::CaptureSink;
using weir::output::Destination;

constexpr uint32_t flush_msec = 250;

} // namespace

int ToCapture::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint16_t link = weir::link_type::ethernet;
    std::optional<CaptureSink::Format> format;
    if (Args(conf, this, errh)
            .read_mp("FILENAME", weir::host::DestinationArg(), _filename)
            .read("FORMAT", weir::host::ChoiceArg{{"pcap", "pcapng"}}, format)
            .read("LINK", link)
            .complete() < 0)
        return -1;
    const String suffix = ".pcapng";
    const bool is_named_pcapng = _filename.substring(-suffix.length()) == suffix;
    _format = format.value_or(is_named_pcapng ? CaptureSink::Format::pcapng : _format);
    _frames.assume_link(link);
    _frames.set_clock(weir::host::FrameReader::Clock::packet);
    return 0;
}

int ToCapture::initialize(ErrorHandler *errh) {
    _frames.survey(*this);
    _timer.initialize(this);
    _timer.schedule_now();
    const auto make_sink = [this](const Destination &to, const Destination::Settings &settings) {
        const auto file = to.is_file() ? std::optional(to.output_file(settings)) : std::nullopt;
        return std::make_unique<CaptureSink>(to.make_sink(settings), file, _format);
    };
    return weir::host::guarded(errh, [&] {
        _output.open(weir::host::to_std(_filename), weir::output::capture_kind, false, make_sink);
        _log = _output.log().with_batch(_batch);
    });
}

/// Whether the graph that has taken over writes to this file too, and so chooses its link type.
bool ToCapture::is_continued() const {
    const Element *next = weir::host::chain_of_other_graph(*this);
    if (!next)
        return false;
    const auto writers = weir::host::elements_of<ToCapture>(*next, "ToCapture");
    return std::any_of(writers.begin(), writers.end(),
                       [&](const ToCapture *writer) { return writer->_filename == _filename; });
}

void ToCapture::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED) {
        const weir::output::FinalFlush final_flush;
        if (_log.records() == 0 && !is_continued())
            _log.add_header({});
        _log.flush();
    }
    _output.close(stage);
}

void ToCapture::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ToCapture::push_batch(int, PacketBatch *batch) {
    {
        const std::lock_guard lock(_mutex);
        for (const Packet *packet = batch->first(); packet; packet = packet->next())
            _log.add(weir::output::capture_record(_frames.frame_of(*packet, 0), _buffer));
    }
    checked_output_push_batch(0, batch);
}

void ToCapture::run_timer(Timer *) {
    const std::lock_guard lock(_mutex);
    _log.flush();
    _timer.schedule_after_msec(flush_msec);
}

void ToCapture::add_handlers() {
    add_read_handler("count", [](Element *element, void *) {
        auto &self = *static_cast<ToCapture *>(element);
        const std::lock_guard lock(self._mutex);
        return weir::host::to_click(std::to_string(self._log.records()));
    });
    add_read_handler("lost", [](Element *element, void *) {
        return weir::host::to_click(
            std::to_string(static_cast<ToCapture *>(element)->_output.lost()));
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToCapture)
ELEMENT_MT_SAFE(ToCapture)
