#include "proxy/stages/module.hh"

#include "base/text_file.hh"
#include "proxy/message/protocol.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy {
namespace {

size_t digest_of_file(const std::string &path) {
    return std::hash<std::string>()(read_text_file(path));
}

} // namespace

ProxyModule::ProxyModule(const std::string &path)
    : _path(path), _digest(digest_of_file(path)), _module(path),
      _make_stage(_module.find<const MakeModuleStage>("weir_stage")),
      _make_framer(_module.find<const MakeFramer>("weir_framer")) {
    if (!_make_stage && !_make_framer)
        throw std::runtime_error(path + ": it has neither WEIR_STAGE nor WEIR_FRAMER");
}

bool ProxyModule::is_current() const {
    return digest_of_file(_path) == _digest;
}

// The module's exceptions are replaced, since they must not outlive its code.
std::shared_ptr<StageBase> ProxyModule::make_stage(std::shared_ptr<StageContext> context) const
    try {
    const std::shared_ptr<const ProxyModule> code = shared_from_this();
    if (is_framer()) {
        (*_make_framer)(); // A constructor that throws is found now, and not by each client.
        return std::make_shared<FramingStage>(
            std::make_shared<MessageProtocol>([code] { return (*code->_make_framer)(); }));
    }
    StageBase *stage = (*_make_stage)(*context).release();
    return {stage, [code, context = std::move(context)](StageBase *old) { delete old; }};
} catch (const std::exception &fault) {
    throw std::runtime_error(_path + ": " + fault.what());
} catch (...) {
    throw std::runtime_error(_path + ": its constructor threw something that is no std::exception");
}

} // namespace weir::proxy
