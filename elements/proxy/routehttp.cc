#include <click/config.h>
#include "routehttp.hh"
#include <click/confparse.hh>
#include <fmt/format.h>
CLICK_DECLS

int RouteHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    return weir::host::guarded(errh, [&] { take_routes(conf); });
}

void RouteHTTP::take_routes(const Vector<String> &arguments) {
    if (arguments.size() != noutputs())
        throw std::invalid_argument(
            fmt::format("it needs one argument for each of its {} outputs, and has {}", noutputs(),
                        arguments.size()));
    std::vector<std::string> outputs;
    for (const String &argument : arguments)
        outputs.push_back(weir::host::to_std(cp_unquote(argument)));
    _routes->set(weir::proxy::Routes(outputs));
}

void RouteHTTP::set_routes(const std::string &text) {
    Vector<String> arguments;
    cp_argvec(weir::host::to_click(text), arguments);
    take_routes(arguments);
}

StageElement::Node RouteHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::RouteStage>(_routes);
}

void RouteHTTP::add_handlers() {
    add_reading_handler<&RouteHTTP::routes>(*this, "routes");
    add_writing_handler<&RouteHTTP::set_routes>(*this, "routes");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RouteHTTP)
