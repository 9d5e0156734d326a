#include "proxy/stages/module.hh"

#include "base/text_file.hh"
#include "proxy/message/protocol.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy {
namespace {

size_t digest_of_file(const std::string &path) {
    return std::hash<std::string>()(read_text_file(path));
}

/// Calls a module's code. Whatever it throws is replaced, since that must not outlive the code.
template <typename Function>
auto call_module(const std::string &path, Function function) try {
    return function();
} catch (const std::exception &fault) {
    throw std::runtime_error(path + ": " + fault.what());
} catch (...) {
    throw std::runtime_error(path + ": an exception that is no std::exception");
}

class GuardedFramer final : public Framer {
  public:
    GuardedFramer(const std::string &path, MakeFramer make)
        : _path(path), _framer(call_module(path, make)) {}

    bool read(Direction direction, Slices &input, Slices &message) override {
        return call_module(_path, [&] { return _framer->read(direction, input, message); });
    }
    void write(Direction direction, Slices &message, Slices &output) override {
        call_module(_path, [&] { _framer->write(direction, message, output); });
    }
    std::optional<uint64_t> id_of(const Slices &message) override {
        return call_module(_path, [&] { return _framer->id_of(message); });
    }
    bool is_independent(const Slices &request) override {
        return call_module(_path, [&] { return _framer->is_independent(request); });
    }

  private:
    const std::string &_path;
    std::unique_ptr<Framer> _framer;
};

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

std::shared_ptr<StageBase> ProxyModule::make_stage(std::shared_ptr<StageContext> context) const {
    const std::shared_ptr<const ProxyModule> code = shared_from_this();
    if (is_framer()) {
        const auto make = [code] {
            return std::make_unique<GuardedFramer>(code->_path, *code->_make_framer);
        };
        make(); // A constructor that throws is found now, and not by each client.
        return std::make_shared<FramingStage>(std::make_shared<MessageProtocol>(make));
    }
    StageBase *stage = call_module(_path, [&] { return (*_make_stage)(*context); }).release();
    return {stage, [code, context = std::move(context)](StageBase *old) { delete old; }};
}

} // namespace weir::proxy
