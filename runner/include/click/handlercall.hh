#pragma once
#include <click/element.hh>

/// Calls another element's handlers by name.
class HandlerCall {
  public:
    /// Empty if there is no such handler.
    static String call_read(Element *element, const String &name, ErrorHandler *errh = nullptr);
    /// Negative if there is no such handler, or it fails.
    static int call_write(Element *element, const String &name, const String &value,
                          ErrorHandler *errh = nullptr);
};
