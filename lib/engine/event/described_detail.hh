// A filter's fields, as they stood for one of its events.
#pragma once

#include "weir/subscriber.hh"

namespace weir::engine {

/// One segment may hold several messages, and their filter has read them all before the first event
/// is delivered. So an expression prefers these values to those that `source` describes.
struct DescribedDetail : Detail {
    const Subscriber *source = nullptr;

    virtual void describe(Fields &fields) const = 0;
};

} // namespace weir::engine
