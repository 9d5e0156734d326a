#include "handlers.hh"
#include <fnmatch.h>
#include "diagnostics.hh"
#include "graph.hh"

namespace runner {

void Handlers::add(Element *element, const String &name, ReadHandlerCallback reader,
                   const void *data) {
    _tables[read][element][name] = {element, name, reader, nullptr, const_cast<void *>(data)};
}

void Handlers::add(Element *element, const String &name, WriteHandlerCallback writer,
                   const void *data) {
    _tables[write][element][name] = {element, name, nullptr, writer, const_cast<void *>(data)};
}

const Handlers::Table &Handlers::table(const Element *element, Access access) const {
    static const Table none;
    const auto found = _tables[access].find(element);
    return found == _tables[access].end() ? none : found->second;
}

const Handler *Handlers::of(const Element *element, const String &name, Access access) const {
    const Table &handlers = table(element, access);
    const auto found = handlers.find(name);
    return found == handlers.end() ? nullptr : &found->second;
}

const Handler &Handlers::find(const String &path, Access access, const Graph &graph,
                              const Element *context, const String &where) const {
    const int dot = path.find_left('.');
    if (dot <= 0)
        refuse(where, "expected ELEMENT.HANDLER, not " + quoted(path));
    const String element_name = path.substring(0, dot), name = path.substring(dot + 1);
    const Element *element = graph.lookup(element_name, context);
    if (!element)
        refuse(where, graph.no_such_element(element_name, context));

    if (const Handler *handler = of(element, name, access))
        return *handler;
    if (table(element, access == read ? write : read).count(name))
        refuse(where, quoted(path) + " can only be " + (access == read ? "written" : "read"));
    refuse(where, quoted(element_name) + " has no handler " + quoted(name) +
                      suggestion(name, names_in(table(element, access))));
}

std::vector<const Handler *> Handlers::match(const String &path, const Graph &graph,
                                             const String &where) const {
    const int dot = path.find_left('.');
    const String pattern = path.substring(0, dot), name = path.substring(dot + 1);
    std::vector<const Handler *> matches;
    String example = path;
    if (dot > 0 && !graph.lookup(pattern, nullptr))
        for (int index = 0; index < graph.nelements(); ++index) {
            Element *element = graph.element(index);
            if (fnmatch(pattern.c_str(), element->name().c_str(), 0) != 0 &&
                !element->cast(pattern.c_str()))
                continue;
            example = element->name() + "." + name;
            const Table &handlers = table(element, read);
            if (const auto found = handlers.find(name); found != handlers.end())
                matches.push_back(&found->second);
        }
    if (matches.empty())
        matches.push_back(&find(example, read, graph, nullptr, where));
    return matches;
}

} // namespace runner
