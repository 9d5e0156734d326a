// The methods of Element and Router that call into the runner.
#include <click/args.hh>
#include <click/bitvector.hh>
#include <click/handlercall.hh>
#include "diagnostics.hh"
#include "graph.hh"

using runner::Graph;

namespace {

const void *as_pointer(int number) {
    return reinterpret_cast<const void *>(intptr_t{number});
}

} // namespace

void *Element::cast(const char *name) {
    return strcmp(name, class_name()) == 0 ? this : nullptr;
}

int Element::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh).complete();
}

void Element::push(int port, Packet *packet) {
    if (Packet *result = simple_action(packet))
        output(port).push(result);
}

void Element::push_batch(int port, PacketBatch *batch) {
    for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
        next = packet->next();
        push(port, packet);
    }
}

Master *Element::master() const {
    return &Graph::of(this).driver();
}

bool Element::get_spawning_threads(Bitvector &threads, bool, int) {
    if (ninputs() == 0)
        threads[0] = true;
    return true;
}

Bitvector Element::get_passing_threads() {
    std::multimap<const Element *, Element *> feeders;
    for (int index = 0; index < router()->nelements(); ++index)
        for (const Port &port : router()->element(index)->_outputs)
            feeders.emplace(port.element(), router()->element(index));

    Bitvector threads(master()->nthreads(), false);
    for (std::vector<Element *> pending{this}; !pending.empty();) {
        Element *element = pending.back();
        pending.pop_back();
        if (element->get_spawning_threads(threads, true, 0))
            while (const auto feeder = feeders.extract(element))
                pending.push_back(feeder.mapped());
    }
    return threads;
}

int Element::add_select(int fd, int mask) {
    return master()->thread(0)->select_set().add_select(fd, this, mask);
}

int Element::remove_select(int fd, int mask) {
    return master()->thread(0)->select_set().remove_select(fd, this, mask);
}

void Element::add_read_handler(const String &name, ReadHandlerCallback callback,
                               const void *user_data) {
    Graph::of(this).handlers().add(this, name, callback, user_data);
}

void Element::add_read_handler(const String &name, ReadHandlerCallback callback, int user_data) {
    add_read_handler(name, callback, as_pointer(user_data));
}

void Element::add_read_handler(const char *name, ReadHandlerCallback callback, int user_data) {
    add_read_handler(String(name), callback, user_data);
}

void Element::add_write_handler(const String &name, WriteHandlerCallback callback,
                                const void *user_data) {
    Graph::of(this).handlers().add(this, name, callback, user_data);
}

void Element::add_write_handler(const String &name, WriteHandlerCallback callback, int user_data) {
    add_write_handler(name, callback, as_pointer(user_data));
}

void Element::add_write_handler(const char *name, WriteHandlerCallback callback, int user_data) {
    add_write_handler(String(name), callback, user_data);
}

Element *Router::find(const String &name, const Element *context, ErrorHandler *errh) const {
    const auto &graph = static_cast<const Graph &>(*this);
    Element *element = graph.lookup(name, context);
    if (!element && errh)
        errh->error("%s", graph.no_such_element(name, context).c_str());
    return element;
}

void Router::adjust_runcount(int32_t delta) {
    if ((_runcount += delta) <= 0)
        static_cast<Graph *>(this)->driver().worker(0).wake();
}

String HandlerCall::call_read(Element *element, const String &name, ErrorHandler *) {
    const auto *handler = Graph::of(element).handlers().of(element, name, runner::Handlers::read);
    return handler ? handler->read() : String();
}

int HandlerCall::call_write(Element *element, const String &name, const String &value,
                            ErrorHandler *errh) {
    const auto *handler = Graph::of(element).handlers().of(element, name, runner::Handlers::write);
    return handler ? handler->write(value, errh ? errh : ErrorHandler::silent_handler()) : -ENOENT;
}
