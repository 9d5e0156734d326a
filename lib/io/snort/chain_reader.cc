#include "io/snort/chain_reader.hh"

#include "io/snort/consumer.hh"

namespace weir::io::snort {

ChainReader::ChainReader(Settings settings) {
    settings.wants_labels = true;
    _consumer = std::make_unique<Consumer>(std::move(settings));
}

ChainReader::~ChainReader() {
    judge(Verdict::pass, 0);
    _consumer->stop();
}

const Delivery *ChainReader::next() {
    judge(Verdict::pass, 0);
    _owes_verdict = _consumer->epoch() == _epoch && _consumer->next(_delivery);
    return _owes_verdict ? &_delivery : nullptr;
}

const Label &ChainReader::label() const {
    return _consumer->label();
}

void ChainReader::judge(Verdict verdict, uint32_t length) {
    if (std::exchange(_owes_verdict, false))
        _consumer->judge(_delivery, _delivery.is_note() ? Verdict::pass : verdict, length);
}

ChainReader::Status ChainReader::wait(Time deadline) {
    judge(Verdict::pass, 0);
    if (!std::exchange(_has_started, true))
        _consumer->start();
    _consumer->flush();
    // A graph that has gone is noticed only between two waits, so each is kept short.
    for (;;) {
        const auto status =
            _consumer->wait_until(std::min(deadline, steady_now() + 20 * millisecond));
        if (status == Consumer::Status::finished)
            return Status::finished;
        if (std::exchange(_epoch, _consumer->epoch()) != _epoch)
            return Status::graph_gone;
        if (status == Consumer::Status::ready)
            return Status::ready;
        if (status == Consumer::Status::interrupted || steady_now() >= deadline)
            return Status::timeout;
    }
}

int ChainReader::descriptor() const {
    return _consumer->descriptor();
}

bool ChainReader::is_replaying() const {
    return _consumer->is_replaying();
}

uint64_t ChainReader::missed() const {
    return _consumer->stats().missed;
}

} // namespace weir::io::snort
