#include <click/config.h>
#include "membership.hh"
#include <click/confparse.hh>
#include <click/handlercall.hh>
#include <fmt/format.h>
#include "base/ascii.hh"
#include "base/text_file.hh"
CLICK_DECLS

using weir::host::to_std;

int Membership::configure(Vector<String> &conf, ErrorHandler *errh) {
    using weir::host::TextArg;
    Vector<String> handlers;
    if (Args(conf, this, errh)
            .read_p("URL", TextArg(), _access.urls)
            .read_all("SET", WordArg(), handlers)
            .read("CA", TextArg(), _access.tls.authorities)
            .read("CERT", TextArg(), _access.tls.credential.certificate_chain)
            .read("KEY", TextArg(), _access.tls.credential.key)
            .complete() < 0)
        return -1;
    for (const String &text : handlers) {
        const std::string key = to_std(text);
        const size_t dot = key.rfind('.');
        if (dot == std::string::npos)
            return errh->error("SET takes element.handler, such as web.policy");
        Element *element = cp_element(weir::host::to_click(key.substr(0, dot)), this, errh);
        if (!element)
            return -1;
        _bindings.push_back({key, element, weir::host::to_click(key.substr(dot + 1))});
    }
    if (weir::words_in(_access.urls).empty())
        return 0;
    _cluster = weir::proxy::make_etcd_pool(to_std(name()));
    return weir::host::guarded(errh, [&] { reload()(); });
}

int Membership::initialize(ErrorHandler *) {
    _timer.initialize(this);
    if (!is_unused())
        _timer.schedule_now();
    return 0;
}

std::function<void()> Membership::reload() {
    return is_unused() ? nullptr : _access.load(_cluster);
}

void Membership::add_services(weir::proxy::ProxyThread &thread) {
    if (is_unused())
        return;
    thread.add_service<weir::proxy::HealthChecker>(thread.pool(_cluster));
    directory(thread);
}

weir::proxy::Directory &Membership::directory(weir::proxy::ProxyThread &thread) {
    if (!_directory)
        _directory = &thread.add_service<weir::proxy::Directory>(thread.pool(_cluster), _settings);
    return *_directory;
}

void Membership::run_timer(Timer *) {
    _timer.schedule_after_msec(_has_view ? 100 : 10);
    if (!_settings->has_changed(_generation))
        return;
    const std::shared_ptr<const weir::proxy::Mirror::Keys> values = _settings->get();
    for (Binding &binding : _bindings) {
        const auto found = values->find(binding.key);
        if (found == values->end() || std::exchange(binding.value, found->second) == found->second)
            continue;
        if (HandlerCall::call_write(binding.element, binding.handler,
                                    weir::host::to_click(weir::ascii::trim(found->second))) < 0)
            click_chatter("%s: /weir/config/%s was not applied, since no such handler takes %s",
                          name().c_str(), binding.key.c_str(),
                          fmt::format("{:?}", found->second.substr(0, 200)).c_str());
    }
    _has_view = true;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(Membership)
