#pragma once
#include <click/element.hh>
#include <map>

namespace runner {

/// A named value or command of one element.
struct Handler {
    Element *element = nullptr;
    String name;
    ReadHandlerCallback reader = nullptr;
    WriteHandlerCallback writer = nullptr;
    void *user_data = nullptr;

    String read() const { return reader(element, user_data); }
    int write(const String &value, ErrorHandler *errh) const {
        return writer(value, element, user_data, errh);
    }
    String full_name() const { return element->name() + "." + name; }
};

class Handlers {
  public:
    enum Access : uint8_t { read, write };

    void add(Element *element, const String &name, ReadHandlerCallback reader, const void *data);
    void add(Element *element, const String &name, WriteHandlerCallback writer, const void *data);

    /// Finds `element.handler`, as seen from `context`, which may be null. Throws `Refusal`.
    const Handler &find(const String &path, Access access, const Graph &graph,
                        const Element *context, const String &where) const;
    /// Null if the element has no such handler.
    const Handler *of(const Element *element, const String &name, Access access) const;
    /// As `find`, but a class name or a shell pattern may stand for many elements.
    std::vector<const Handler *> match(const String &path, const Graph &graph,
                                       const String &where) const;

  private:
    using Table = std::map<String, Handler>;
    const Table &table(const Element *element, Access access) const;

    std::map<const Element *, Table> _tables[2];
};

} // namespace runner
