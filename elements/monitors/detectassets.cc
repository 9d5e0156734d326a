#include <click/config.h>
#include "detectassets.hh"
#include "base/process/files.hh"
#include "base/text_file.hh"
#include "output/sink/standard_streams.hh"
CLICK_DECLS

namespace assets = weir::apps::assets;

int DetectAssets::configure(Vector<String> &conf, ErrorHandler *errh) {
    _limits.memory = 0; // so that it gets its share of the process's cap
    Args args(conf, this, errh);
    if (read_log(args)
            .read("SIGNATURES", FilenameArg(), _path)
            .read("CAPACITY", BoundedIntArg(1U, UINT32_MAX), _limits.capacity)
            .read("DEPTH", weir::host::SizeArg(), _limits.depth)
            .read("MEMORY", weir::host::SizeArg(), _limits.memory)
            .complete() < 0)
        return -1;
    if (_limits.depth == 0 || _limits.depth > assets::Limits::max_depth)
        return errh->error("DEPTH must be from 1 byte to 16MB");
    return weir::host::guarded(errh, [&] {
        const std::string name = weir::host::to_std(_path);
        // FastClick prints between configuring and initializing.
        weir::output::check_standard_error(
            [&](const std::string &file) { return reads(file.c_str()); });
        if (_path != builtin)
            _text = weir::read_text_file(name);
        _signatures = std::make_shared<const assets::Signatures>(
            _path == builtin ? assets::default_signatures()
                             : assets::parse_signatures(_text, name));
    });
}

int DetectAssets::initialize(ErrorHandler *errh) {
    return LogElement::initialize(errh) < 0 ? -1 : require_stream(errh);
}

bool DetectAssets::reads(const String &path) const {
    return weir::is_same_file(_path.c_str(), path.c_str());
}

std::string DetectAssets::table() const {
    std::map<assets::Asset, assets::Sightings> merged;
    _findings.for_each([&](const assets::Findings &findings) {
        findings.inventory.for_each(
            [&](const auto &asset, const auto &seen) { merged[asset].merge(seen); });
    });
    return assets::json_table(merged);
}

void DetectAssets::add_handlers() {
    LogElement::add_handlers();
    add_file_handler("signatures");
    weir::host::add_report<&DetectAssets::table>(*this, "table");
    weir::host::add_counter<&assets::Findings::evictions>(*this, "evictions", _findings);
    weir::host::add_counter<&assets::Findings::abandoned>(*this, "abandoned", _findings);
}

std::unique_ptr<weir::Subscriber> DetectAssets::make_subscriber(const weir::Options &options) {
    assets::Limits share = _limits;
    share.capacity = std::min<uint64_t>(share.capacity, assets::capacity_under(options.memory_cap));
    share.capacity = std::max(share.capacity / options.threads, 1U);
    share.memory = options.memory_limit(share.memory, 25);
    auto detector = std::make_unique<assets::Detector>(log(options), _signatures, share,
                                                       options.flows.capacity, _findings.add());
    _detectors.push_back(detector.get());
    return detector;
}

std::function<void()> DetectAssets::reload() {
    LogElement::reload();
    return _path == builtin || weir::is_stream(_path.c_str()) ? nullptr : load(_path);
}

std::function<void()> DetectAssets::load(const String &path) {
    const std::string file = path.c_str();
    std::string text = weir::read_text_file(file);
    if (text == _text && _path != builtin)
        return [this, file] { _path = file.c_str(); };
    auto signatures =
        std::make_shared<const assets::Signatures>(assets::parse_signatures(text, file));
    return [this, signatures, file, text = std::move(text)] {
        _path = file.c_str();
        _text = text;
        adopt(signatures);
        click_chatter("%s: reloaded %s", name().c_str(), _path.c_str());
    };
}

void DetectAssets::adopt(const std::shared_ptr<const assets::Signatures> &signatures) {
    _signatures = signatures;
    for (assets::Detector *detector : _detectors)
        detector->adopt(signatures);
}

std::function<void()> DetectAssets::inherit(EventElement &old) {
    auto &other = static_cast<DetectAssets &>(old);
    const auto exchange = inherit_members(old, &DetectAssets::_detectors, &DetectAssets::_findings);
    if (!exchange)
        return {};
    return [this, &other, exchange] {
        exchange();
        take_logs(other);
        if (_text != other._text)
            adopt(_signatures);
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DetectAssets)
