#include <click/config.h>
#include "runmodule.hh"
#include <click/confparse.hh>
#include <fmt/format.h>
#include "serverpool.hh"
CLICK_DECLS

using weir::host::to_std;

/// It points to no element, since its stage may outlive the graph in a hot-swap.
class RunModule::Context final : public weir::proxy::StageContext {
  public:
    Context(const RunModule &element, weir::proxy::ProxyThread &thread)
        : _arguments(element._arguments), _lane(thread.lane) {
        for (const ServerPool *pool : weir::host::elements_of<ServerPool>(element, "ServerPool"))
            _pools[to_std(pool->name())] = &thread.pool(pool->shared());
        for (const Membership *etcd : weir::host::elements_of<Membership>(element, "Membership"))
            if (!_settings && !etcd->is_unused())
                _settings = etcd->settings();
    }

    const std::vector<std::string> &arguments() const override { return _arguments; }
    weir::proxy::Pool &pool(std::string_view name) override {
        const auto found = _pools.find(name);
        if (found == _pools.end())
            throw std::invalid_argument(fmt::format("there is no ServerPool named {:?}", name));
        return *found->second;
    }
    std::optional<std::string> setting(std::string_view key) const override {
        const auto values = _settings ? _settings->get() : nullptr;
        return values && values->count(key) != 0 ? std::optional(values->find(key)->second)
                                                 : std::nullopt;
    }
    weir::Time now() const override { return _lane.now(); }

  private:
    std::vector<std::string> _arguments;
    weir::proxy::Lane &_lane;
    std::map<std::string, weir::proxy::Pool *, std::less<>> _pools;
    std::shared_ptr<weir::proxy::SharedSettings> _settings;
};

int RunModule::configure(Vector<String> &conf, ErrorHandler *errh) {
    Vector<String> arguments;
    if (Args(conf, this, errh)
            .read_mp("FILE", FilenameArg(), _path)
            .read_all("ARGUMENT", AnyArg(), arguments)
            .complete() < 0)
        return -1;
    for (const String &argument : arguments)
        _arguments.push_back(to_std(cp_unquote(argument)));
    return weir::host::guarded(errh, [&] {
        const auto module = std::make_shared<weir::proxy::ProxyModule>(to_std(_path));
        _is_framer = module->is_framer();
        if (_is_framer && noutputs() != 1)
            throw std::runtime_error("a framer needs exactly one output");
        _module->set(module);
    });
}

std::function<void()> RunModule::reload() {
    // A module that is loaded again loses what it knows, and SIGHUP may only be meant for the logs.
    if ((*_module->get())->is_current())
        return {};
    const auto module = std::make_shared<weir::proxy::ProxyModule>(to_std(_path));
    if (module->is_framer() != _is_framer)
        throw std::runtime_error(to_std(_path) +
                                 ": a stage and a framer cannot replace each other");
    return [this, module] { _module->set(module); };
}

StageElement::Node RunModule::make_node(weir::proxy::ProxyThread &thread) {
    const auto context = std::make_shared<Context>(*this, thread);
    unsigned generation = 0;
    _module->has_changed(generation);
    const auto update = [module = _module, context, generation, label = to_std(name()),
                         &lane = thread.lane]() mutable -> std::shared_ptr<weir::proxy::StageBase> {
        try {
            if (!module->has_changed(generation))
                return nullptr;
            auto stage = (*module->get())->make_stage(context);
            if (lane.thread == 0)
                click_chatter("%s: replaced %s", label.c_str(), (*module->get())->path().c_str());
            return stage;
        } catch (const std::runtime_error &error) {
            lane.report(fmt::format("{}: {}; keeping the old code", label, error.what()));
            return nullptr;
        }
    };
    return {to_std(name()), (*_module->get())->make_stage(context), update};
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RunModule)
