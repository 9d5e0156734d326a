// A stage or a framer that was compiled apart from Weir.
#pragma once

#include "base/module/module.hh"
#include "weir/proxy.hh"

namespace weir::proxy {

class ProxyModule : public std::enable_shared_from_this<ProxyModule> {
  public:
    /// Throws `std::runtime_error`, with one line that starts with the path.
    explicit ProxyModule(const std::string &path);

    const std::string &path() const { return _path; }
    bool is_framer() const { return _make_framer != nullptr; }
    /// Whether its file is still as it was. Throws `std::runtime_error` if that cannot be read.
    bool is_current() const;
    /// The stage keeps the code loaded, and `context` alive. Throws `std::runtime_error`.
    std::shared_ptr<StageBase> make_stage(std::shared_ptr<StageContext> context) const;

  private:
    std::string _path;
    size_t _digest;
    Module _module;
    const MakeModuleStage *_make_stage;
    const MakeFramer *_make_framer;
};

} // namespace weir::proxy
