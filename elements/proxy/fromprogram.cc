#include <click/config.h>
#include "fromprogram.hh"
#include <fmt/format.h>
#include <filesystem>
#include "../base/hotswap.hh"
#include "../base/topology.hh"
#include "base/process/accounts.hh"
#include "toprogram.hh"
CLICK_DECLS

int FromProgram::configure(Vector<String> &conf, ErrorHandler *errh) {
    // The program's own limits should decide, so these are beyond those of usual servers.
    _limits.head_timeout = 120 * weir::second;
    _limits.stall_timeout = 900 * weir::second;
    _limits.idle_timeout = 3600 * weir::second;
    _limits.tunnel_timeout = 365 * 24 * _limits.idle_timeout;
    std::string user;
    bool passes_opaque = true;
    Args args(conf, this, errh);
    args.read_mp("SOCKET", weir::host::TextArg(), _path)
        .read("USER", weir::host::TextArg(), user)
        .read("OPAQUE", passes_opaque);
    const bool is_opaque_given = args.read_status();
    if (complete(args, errh) < 0)
        return -1;
    if (is_opaque_given)
        _passes_opaque = passes_opaque;
    // The socket is made now, before DropPrivileges takes effect.
    return weir::host::guarded(errh, [&] { listen(user); });
}

bool FromProgram::listens_at(const std::string &path) const {
    return std::filesystem::weakly_canonical(path) == std::filesystem::weakly_canonical(_path);
}

void FromProgram::listen(const std::string &user) {
    static weir::host::HotswapRegistry<weir::UnixListener> open_listeners;
    // A hot-swap may come after DropPrivileges has changed the user.
    static const uid_t first_user = geteuid();
    _user = user.empty() ? first_user : weir::user_id(user);
    for (const FromProgram *other : weir::host::elements_of<FromProgram>(*this, "FromProgram"))
        if (other->_listener && other->listens_at(_path))
            throw std::runtime_error(
                fmt::format("'{}' listens on {} already", other->name().c_str(), _path));
    _listener = open_listeners.get(fmt::format("{}:{}", _user, _path), [&] {
        weir::SocketAccess access;
        if (geteuid() == 0)
            access.user = user;
        else
            access.is_open = _user != 0 && _user != geteuid();
        return weir::UnixListener(_path, access, weir::second);
    });
}

/// After a hot-swap, the new graph shares the listener.
void FromProgram::stop_listening() {
    if (_listener.use_count() == 1)
        _listener->stop();
}

weir::proxy::Frontend &FromProgram::add_frontend(weir::proxy::ProxyThread &thread, bool &relays) {
    const std::vector<Element *> behind = weir::host::downstream_of(*this);
    const auto first = [&](const char *class_name) -> Element * {
        for (Element *element : behind)
            if (element->cast(class_name))
                return element;
        return nullptr;
    };
    auto *end = static_cast<ToProgram *>(first("ToProgram"));
    for (Element *element : behind)
        if (const auto *other = static_cast<ToProgram *>(element->cast("ToProgram"));
            other && other->next_path() != end->next_path())
            throw std::runtime_error("a client has one connection to its program, so every "
                                     "ToProgram behind one FromProgram needs the same NEXT");
    weir::proxy::Frontend &frontend = make_frontend(thread);
    weir::host::build_pipeline(*output(0).element(), frontend.pipeline, thread);
    relays = true;

    weir::proxy::delegation::ProgramSettings settings;
    settings.reaches_only_program = !first("ToServers");
    if (end && first("FrameHTTP") && _passes_opaque.value_or(!first("InspectStream")))
        settings.opaque_node = &frontend.pipeline.nodes.emplace_back(end->make_node(thread));
    frontend.make_entrance<weir::proxy::delegation::ProgramEntrance>(_listener->descriptor(), _user,
                                                                     settings, _group);
    return frontend;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromProgram)
